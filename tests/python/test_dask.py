"""Dask frames, on worker processes that listen on loopback only."""

import os
import signal
import time

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster, Status, get_worker

import wmlr
from wmlr._dask import sites

pytestmark = pytest.mark.filterwarnings("ignore::wmlr.FitWarning")


def start_cluster(folder, workers, memory_limit=0):
    return LocalCluster(
        n_workers=workers,
        threads_per_worker=1,
        host="127.0.0.1",
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        dashboard_address=None,
        memory_limit=memory_limit,
        local_directory=folder,
        silence_logs="CRITICAL",
    )


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with start_cluster(tmp_path_factory.mktemp("dask"), 2) as started:
        yield started


@pytest.fixture
def client(cluster):
    with Client(cluster) as connected:
        connected.wait_for_workers(2, timeout=120)
        yield connected


@pytest.fixture
def own_client(tmp_path):
    """For a test that leaves its workers unfit for the next."""
    with start_cluster(tmp_path, 2) as started, Client(started) as connected:
        yield connected


@pytest.fixture
def rows():
    """Two lines. Each of 100 people keeps to one, and has rows all through the table."""
    random = np.random.default_rng(1)
    person = np.arange(600) % 100
    x = random.uniform(1, 5, 600)
    ward = np.where(np.arange(600) < 500, random.choice(["a", "b"], 600), "c")
    y = np.where(person < 60, 3 + 2 * x, -x) + (ward == "b") + 0.5 * random.normal(size=600)
    return pd.DataFrame(
        {"y": y, "x": x, "ward": ward, "person": person}, index=np.arange(600) * 2 + 10
    )


def in_parts(rows, count=3):
    return dd.from_pandas(rows, npartitions=count)


def assert_same_fit(model, pooled):
    assert (model.terms, model.family, model.k) == (pooled.terms, pooled.family, pooled.k)
    assert (model.rows, model.rows_dropped) == (pooled.rows, pooled.rows_dropped)
    assert model.log_likelihood == pytest.approx(pooled.log_likelihood, abs=1e-5)
    np.testing.assert_allclose(model.coefficients, pooled.coefficients, atol=1e-4)
    np.testing.assert_allclose(model.std_errors, pooled.std_errors, rtol=1e-3)


def actors_on_workers(client):
    return client.run(lambda dask_worker: len(dask_worker.state.actors))


def test_the_default_chooses_the_pooled_k_and_shape(client, rows):
    rows = rows[:200].assign(y=rows.y + 0.8 * (rows.x - 3) ** 2)
    pooled = wmlr.fit("y ~ x", rows, threads=1)
    assert pooled.k == 2 and pooled.to_dict()["bends"]
    model = wmlr.fit("y ~ x", in_parts(rows))
    assert_same_fit(model, pooled)
    assert model.to_dict()["bends"] == pooled.to_dict()["bends"]


@pytest.mark.parametrize(
    ("formula", "options"),
    [
        ("y ~ . - person", {}),
        ("y ~ scale(x) + (1 | person)", {}),
        (["y ~ 1", "x ~ ward"], {"group": "person"}),
    ],
)
def test_a_fit_and_its_check_are_the_pooled_ones(client, rows, formula, options):
    pooled = wmlr.fit(formula, rows, 2, threads=1, **options)
    assert_same_fit(wmlr.fit(formula, in_parts(rows), 2, **options), pooled)
    checked = wmlr.check(pooled, in_parts(rows))
    assert checked.fitting_data
    assert checked.p_value == pytest.approx(wmlr.check(pooled, rows, threads=1).p_value, rel=1e-3)


def test_both_bootstraps_draw_as_they_do_from_the_pooled_rows(client, rows):
    options = {"criterion": "bootstrap", "covariance": "bootstrap", "replicates": 20}
    options |= {"starts": 2, "max_iterations": 25}
    frame = in_parts(rows, 4).map_partitions(
        lambda part: part.drop(range(310, 610), errors="ignore")
    )
    assert frame.map_partitions(len).compute().tolist()[1] == 0
    pooled = wmlr.fit("y ~ x", frame.compute(), [1, 2], threads=1, **options)
    model = wmlr.fit("y ~ x", frame, [1, 2], **options)
    assert_same_fit(model, pooled)
    assert model.k == 2


def test_a_partition_without_a_complete_row_counts_as_dropped(client, rows):
    rows.iloc[:200, 1] = np.nan
    with pytest.warns(wmlr.FitWarning, match="200 rows dropped") as raised:
        model = wmlr.fit("y ~ x", in_parts(rows), 2)
    assert raised[0].filename == __file__
    assert_same_fit(model, wmlr.fit("y ~ x", rows, 2, threads=1))
    with pytest.raises(wmlr.InputError, match="no rows to fit: every row has a missing cell"):
        wmlr.fit("y ~ x", in_parts(rows[:200]), 2)


def test_each_partition_is_read_once_and_then_freed(client, rows, tmp_path):
    def noted(part):
        with (tmp_path / "reads").open("a") as reads:
            print(part.index[0], file=reads)
        return part

    held = []
    frame = in_parts(rows).map_partitions(noted, meta=rows[:0])
    wmlr.fit("y ~ x", frame, 2, progress=lambda _: held.append(actors_on_workers(client)))
    assert len((tmp_path / "reads").read_text().split()) == 3
    assert sum(held[-1].values()) == 3 and all(now == held[-1] for now in held[1:])
    deadline = time.monotonic() + 60
    while any(actors_on_workers(client).values()):
        assert time.monotonic() < deadline
        time.sleep(0.01)


def killing_a_worker(client, killed):
    def kill(progress):
        if progress.round >= 4 and not killed:
            held = actors_on_workers(client)
            killed.append(client.run(os.getpid)[max(held, key=held.get)])
            os.kill(killed[0], signal.SIGKILL)

    return kill


def test_a_killed_worker_changes_no_bit(client, rows):
    killed = []
    options = {"group": "person", "covariance": "bootstrap", "replicates": 20}
    model = wmlr.fit(
        "y ~ x", in_parts(rows), 2, progress=killing_a_worker(client, killed), **options
    )
    assert killed
    assert model.to_json() == wmlr.fit("y ~ x", in_parts(rows), 2, **options).to_json()


def test_a_lost_partition_that_comes_back_changed_stops_the_fit(client, rows):
    frame = in_parts(rows).map_partitions(
        lambda part: part.assign(y=part.y + np.random.default_rng().normal(size=len(part)))
    )
    with pytest.raises(wmlr.InputError, match="came back with other rows"):
        wmlr.fit("y ~ x", frame, 2, progress=killing_a_worker(client, []))


def test_partitions_leave_a_worker_that_has_no_room_for_them(own_client, rows, monkeypatch):
    def set_status(status, dask_worker):
        dask_worker.status = status

    full = min(own_client.nthreads())

    def filling(part):
        if (worker := get_worker()).address == full:
            worker.loop.add_callback(set_status, Status.paused, worker)
        return part

    monkeypatch.setattr(sites, "_PAUSE_OF_ONE", 0)
    frame = in_parts(rows, 12).map_partitions(filling, meta=rows[:0])
    assert wmlr.fit("y ~ x", frame, 1).rows == len(rows)
    monkeypatch.setattr(sites, "_PAUSE_OF_ALL", 0)
    own_client.run(set_status, Status.paused)
    with pytest.raises(wmlr.Error, match="every worker has paused"):
        wmlr.fit("y ~ x", frame, 1)


def test_slow_reading_is_not_taken_for_want_of_memory(client, rows, monkeypatch):
    monkeypatch.setattr(sites, "_PAUSE_OF_ONE", 0)
    monkeypatch.setattr(sites, "_PAUSE_OF_ALL", 0)
    frame = in_parts(rows).map_partitions(lambda part: time.sleep(0.6) or part, meta=rows[:0])
    assert wmlr.fit("y ~ x", frame, 1).rows == len(rows)


# The first is found as the rows are read, and the second as the design is built.
@pytest.mark.parametrize(("cell", "group"), [(np.inf, "person"), (-1, "person"), (-1, None)])
def test_a_bad_cell_is_named_with_its_partition_and_row(client, rows, group, cell):
    model = wmlr.fit("y ~ log(x)", rows, 2, group=group, threads=1)
    rows.iloc[416, 1] = cell
    for call in (
        lambda frame: wmlr.fit("y ~ log(x)", frame, 2, group=group),
        lambda frame: wmlr.check(model, frame),
        lambda frame: model.predict(frame).compute(),
    ):
        with pytest.raises(wmlr.InputError, match=r"^partition 2, row 17\b"):
            call(in_parts(rows))


def test_files_keep_their_partitions_when_few_columns_are_read(client, rows, tmp_path):
    rows.iloc[416, 1] = np.inf
    in_parts(rows.assign(**{f"z{j}": rows.y for j in range(20)})).to_parquet(tmp_path)
    with pytest.raises(wmlr.InputError, match=r"^partition 2, row 17\b"):
        wmlr.fit("y ~ x", dd.read_parquet(tmp_path), 2)


@pytest.mark.parametrize("group", [None, "person"])
def test_predictions_are_the_pooled_ones_in_the_frames_order(client, rows, group):
    model = wmlr.fit("y ~ x + ward", rows, 2, group=group, threads=1)
    rows.iloc[5, 1] = rows.iloc[7, 0] = np.nan
    frame = in_parts(rows)
    lazy = model.predict(frame, level=0.9, keep="ward")
    pooled = model.predict(rows, level=0.9, keep="ward").to_frame()
    assert lazy.divisions == frame.divisions
    scored = lazy.compute()
    assert scored.dtypes.equals(lazy.dtypes)
    pd.testing.assert_frame_equal(scored, pooled, check_dtype=False)


def test_a_prediction_by_group_has_each_group_once(client, rows):
    model = wmlr.fit("y ~ x", rows, 2, group="person", threads=1)
    scored, pooled = (
        table.sort_values("person", ignore_index=True)
        for table in (
            model.predict(in_parts(rows), by_group=True).compute(),
            model.predict(rows, by_group=True).to_frame(),
        )
    )
    pd.testing.assert_frame_equal(scored, pooled, check_dtype=False)


def test_an_error_of_the_frames_own_reaches_the_caller(client, rows):
    frame = in_parts(rows).map_partitions(lambda part: 1 / 0, meta=rows[:0])
    with pytest.raises(ZeroDivisionError):
        wmlr.fit("y ~ x", frame, 2)


def test_without_a_client_the_partitions_are_fitted_in_this_process(rows):
    pooled = wmlr.fit("y ~ x", rows, 2, group="person", threads=1)
    assert_same_fit(wmlr.fit("y ~ x", in_parts(rows), 2, group="person", threads=1), pooled)


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"epsilon": 1, "delta": 1e-6}, "sums with no noise"),
        ({"group_by_site": True}, "one table"),
        ({"group": "person", "local_groups": True}, "one table"),
        ({"participation": 0.5}, "asks every site in every round"),
        ({"delimiter": ";"}, "applies to CSV files"),
        ({"weights": "wards"}, "partition 0: no column 'wards'.*'ward'"),
    ],
)
def test_what_cannot_work_is_refused_with_the_reason(rows, options, reason):
    with pytest.raises(wmlr.InputError, match=reason):
        wmlr.fit("y ~ x", in_parts(rows), 2, **options)


def test_a_warning_of_every_partition_is_given_three_times(rows):
    rows["ward"] = pd.Categorical(np.resize(["a", "b"], len(rows)), ["b", "a"])
    model = wmlr.fit("y ~ ward", in_parts(rows, 10), 1, threads=1)
    places = [warning.place for warning in model.warning_details if warning.code == "level-order"]
    assert places == ["partition 0", "partition 1", "partition 2, and 7 more"]


def test_other_questions_refuse_a_dask_frame(rows):
    with pytest.raises(wmlr.InputError, match="needs its rows in one process"):
        wmlr.fit("y ~ x", rows, 2, threads=1).effects(in_parts(rows))


def test_the_workers_together_hold_more_than_one_may(tmp_path):
    limit, length, count = 600e6, 100_000, 48
    slopes = np.arange(16.0)

    def part(seed):
        random = np.random.default_rng(seed)
        x = random.random((16, length))
        columns = {f"x{j}": column for j, column in enumerate(x)}
        return pd.DataFrame({"y": slopes @ x + random.normal(size=length), **columns})

    assert count * length * 17 * 8 > limit
    frame = dd.from_map(part, range(count), meta=part(0)[:0])
    with start_cluster(tmp_path, 3, limit) as cluster, Client(cluster):
        model = wmlr.fit("y ~ .", frame, 1, covariance="observed")
        assert model.rows == count * length
        assert np.all(abs(model.coefficients[0, 1:] - slopes) < 4 * model.std_errors[0, 1:])
