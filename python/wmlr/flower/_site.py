"""What a site answers."""

import hashlib
import hmac
import json
import traceback
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from cryptography.hazmat.primitives.asymmetric.ec import EllipticCurvePrivateKey

from wmlr import _core
from wmlr._errors import InputError
from wmlr.flower._budget import BudgetedRows
from wmlr.flower._console import say
from wmlr.flower._keys import mask_key, secret_of
from wmlr.flower._masks import Masks
from wmlr.flower._profiles import DESCRIBED, split_columns, unpack_question
from wmlr.flower._protocol import (
    CELLS_ROUND,
    LEVERAGE_ROUND,
    SHAPES_ROUND,
    Answer,
    Numbers,
    Question,
    pack,
)
from wmlr.flower._sent_log import Basis, SentLog
from wmlr.flower._shapes import MOST_DESIGNS, Terms, allows_shapes, requests_in, terms_in
from wmlr.flower._site_settings import SiteSettings

Outcome = tuple[Answer, Basis | None]


class _ChangedDataError(InputError):
    pass


class Site:
    def __init__(self, settings: SiteSettings, key: EllipticCurvePrivateKey) -> None:
        self._settings = settings
        self._secret = secret_of(key)
        self._masks = None
        if roster := settings.consent.roster:
            self._masks = Masks(roster, mask_key(key), settings.folder / "used-masks")
            place = roster.place_of(mask_key(key).public_key().public_bytes_raw())
            settings.policy.join_pool(roster.min_people, len(roster.keys), place)
        self._log = SentLog(settings.folder, settings.max_rounds)
        self._table: _core.GuardedSite | None = None  # It has read the rows, and built nothing.
        self._held: tuple[str, ...] = ()  # The fit, specification and fingerprint of those rows.
        self._designs: dict[Terms, _core.GuardedSite] = {}  # Of those rows, the oldest first.
        self._profile: tuple[str, _core.GuardedProfile] | None = None  # With its model.
        self._budgeted = None
        if settings.budget:
            rows = _core.PrivateSite(settings.policy, self._source(), settings.threads)
            self._budgeted = BudgetedRows(rows, settings.budget, settings.folder)

    def respond(self, message: bytes) -> bytes:
        question = basis = None
        notes = b""
        try:
            question = Question.from_bytes(message)
            self._require_consent(question)
            if self._masks and question.round == 1:  # Even if it refuses: see Question.blanks.
                notes = self._masks.notes.seal(question.fit, np.zeros(0))
            answer, basis = self._answer(question)
        except InputError as error:
            answer = Answer(question.round if question else 0, refusal=str(error), notes=notes)
            say("refused", str(error))
        except Exception as error:
            # No one has checked that this error's text is free of cells.
            traceback.print_exc()
            refusal = f"it failed with {type(error).__name__}; its operator has the details"
            answer = Answer(question.round if question else 0, refusal=refusal)
        self._log.record(question, answer, basis)
        return answer.to_bytes()

    def _require_consent(self, question: Question) -> None:
        objections = list(
            self._settings.consent.objections(question.specification, question.roster)
        )
        if self._budgeted and not question.private:
            objections.append("it answers only private fits, so give --epsilon")
        if question.private and not self._budgeted:
            objections.append("its operator has set no budget for private fits")
        if self._log.exhausted():
            objections.append(f"it answers at most {self._settings.max_rounds} rounds in 24 hours")
        if objections:
            raise InputError(f"the site's policy refuses the fit: {'; '.join(objections)}")

    def _answer(self, question: Question) -> Outcome:
        if self._budgeted:
            return self._spend(self._budgeted, question)
        if question.round == 1:
            return self._describe(question)
        if question.round == CELLS_ROUND:
            return self._judge_cells(question)
        if question.round == SHAPES_ROUND:
            return self._admit_shapes(question)
        if split_columns(question.specification)[1]:
            model, wanted = unpack_question(question.schema)
            self._design(question, Terms("", model.schema))  # So a model's limits hold too.
            profile = self._classified(question, model)
            return self._sum(question, [(profile, wanted)])
        terms = terms_in(question)
        if self._masks and question.round == LEVERAGE_ROUND:
            return self._judge_leverage(self._masks, question, self._design(question, terms[0]))
        self._designs = {each: rows for each, rows in self._designs.items() if each in terms}
        designs = [self._design(question, each) for each in terms]
        return self._sum(question, list(zip(designs, requests_in(question), strict=True)))

    def _spend(self, rows: BudgetedRows, question: Question) -> Outcome:
        sums = rows.answer(question)
        if question.round == 1:
            say("fit", f"{json.loads(question.specification)['formula']}; so far {rows.describe()}")
            return Answer(1), None
        packed = self._masks.hide(question, sums) if self._masks else pack(sums)
        return Answer(question.round, sums=packed), Basis(sums)

    def _describe(self, question: Question) -> Outcome:
        _, found, fingerprint = self._read(question)
        fields = json.loads(found.description)
        fields["site"] = ""
        if split_columns(question.specification)[1]:
            fields[DESCRIBED] = json.loads(self._read_columns(question).description)
        for warning in fields["warnings"]:
            say("warning", warning["text"])
        if fields["warnings"]:  # They may count a few rows, or name one.
            fields["warnings"] = ["its operator has been shown a warning about its file"]
        # Digests show that two sites share a group, and keep its label from plain sight.
        fields["group_labels"] = sorted(
            hashlib.sha256(f"{question.fit} {label}".encode()).hexdigest()[:32]
            for label in fields["group_labels"]
        )
        if not self._masks:
            return Answer(1, json.dumps(fields), fingerprint), None
        rows = np.array([found.rows], float)
        notes = self._masks.notes.seal(question.fit, np.array(found.usual_values))
        hidden = self._masks.hide(question, rows)
        return Answer(1, json.dumps(fields), fingerprint, hidden, notes=notes), Basis(rows)

    def _judge_cells(self, question: Question) -> Outcome:
        terms = Terms("", question.schema)
        if not (self._masks and question.notes):  # Only the site's own limits can be judged.
            self._design(question, terms, alone=True)
            return Answer(CELLS_ROUND), None
        try:
            rows = self._design(question, terms)
        except InputError as error:
            if isinstance(error, _ChangedDataError) or question.blanks <= 0 or not question.margins:
                raise
            hidden = self._masks.hide_blanks(question)
            return Answer(CELLS_ROUND, sums=hidden), Basis(np.zeros(question.blanks))
        if question.margins:
            return self._send_margins(self._masks.hide_margins, question, rows.cell_margins())
        schema, counts, objections, details = rows.judge_cells(self._masks.signs(question))
        if details:
            say("not sent", f"among the small cells is {', '.join(details)}")
        if question.blanks:  # The levels in use might then be those of this site alone.
            return Answer(CELLS_ROUND, withheld="\n".join(objections)), None
        hidden = self._masks.hide(question, counts)
        answer = Answer(CELLS_ROUND, schema, sums=hidden, withheld="\n".join(objections))
        return answer, Basis(counts)

    def _admit_shapes(self, question: Question) -> Outcome:
        verdicts, reasons = [], []
        for terms in terms_in(question):
            suits = self._unbuilt(question, terms.variant).suits(terms.schema)
            refuses = False
            try:
                if suits:
                    self._design(question, terms)
            except InputError as error:
                refuses = True
                reasons.append(str(error))
            verdicts += [not suits, refuses]
        sums = np.array(verdicts, float)
        packed = self._masks.hide(question, sums) if self._masks else pack(sums)
        return Answer(SHAPES_ROUND, sums=packed, withheld="\n".join(reasons)), Basis(sums)

    def _judge_leverage(self, masks: Masks, question: Question, rows: _core.GuardedSite) -> Outcome:
        if not question.request:
            moments, counts = rows.outline()
            answer = Answer(LEVERAGE_ROUND, sums=masks.hide_outline(question, moments, counts))
            return answer, Basis(np.concatenate([moments, counts]))
        outline = masks.total_outline(question)
        widths = rows.leverage_widths(outline)
        if not question.margins:
            signs = masks.signs_of_matrices(question, widths)
            return self._send(question, [rows.judge_leverage(outline, signs)])
        margins = rows.leverage_margins(outline)
        hidden = masks.hide_matrices(question, margins, widths)
        described = " ".join(map(str, sorted(widths)))
        return Answer(LEVERAGE_ROUND, described, sums=hidden), Basis(margins)

    def _sum(self, question: Question, parts: Sequence[tuple[Any, Any]]) -> Outcome:
        """Each part is a design with its request, or a profile with its own."""
        if not self._masks:
            return self._send(question, [rows.reply(asked, np.zeros(0)) for rows, asked in parts])
        margins = [rows.margins(asked) for rows, asked in parts]
        if question.margins:
            return self._send_margins(self._masks.hide_margins, question, np.concatenate(margins))
        signs = np.split(
            self._masks.signs(question), np.cumsum([len(each) for each in margins])[:-1]
        )
        replies = [rows.reply(asked, own) for (rows, asked), own in zip(parts, signs, strict=True)]
        return self._send(question, replies)

    @staticmethod
    def _send_margins(
        hide: Callable[[Question, Numbers], bytes], question: Question, margins: Numbers
    ) -> Outcome:
        return Answer(question.round, sums=hide(question, margins)), Basis(margins)

    def _send(self, question: Question, replies: Sequence[_core.GuardedReply]) -> Outcome:
        for reply in replies:
            for detail in reply.for_operator:
                say("not sent", detail)
        sums = np.concatenate([reply.sums() for reply in replies])
        packed = self._masks.hide(question, sums) if self._masks else pack(sums)
        withheld = "\n".join(reason for reply in replies for reason in reply.withheld)
        answer = Answer(question.round, sums=packed, withheld=withheld)
        return answer, Basis(sums, min(reply.fewest_people for reply in replies))

    def _holds_rows_of(self, question: Question) -> bool:
        return self._held == (question.fit, question.specification, question.fingerprint)

    def _unbuilt(self, question: Question, variant: str) -> _core.GuardedSite:
        """Without shapes it is the table itself, whose rows its one design then takes."""
        table = self._table
        if table is None or not self._holds_rows_of(question):
            table, _, fingerprint = self._read(question)
            if fingerprint != question.fingerprint:
                raise _ChangedDataError("its data has changed since the fit began")
        if allows_shapes(question.specification):
            return table.for_shape(variant or split_columns(question.specification)[0])
        if variant:
            raise InputError("the message is malformed")
        self._table = None
        return table

    def _design(self, question: Question, terms: Terms, alone: bool = False) -> _core.GuardedSite:
        if self._holds_rows_of(question) and terms in self._designs:
            return self._designs[terms]
        masks = None if alone else self._masks
        others = masks.notes.open(question.fit, question.notes)[1] if masks else []
        rows = self._unbuilt(question, terms.variant)
        usual_values = [values.tolist() for values in others if len(values)]
        rows.build(terms.schema, usual_values, self._settings.folder / "design")
        if masks is self._masks:  # Or else it has other cells than the other sites.
            self._designs = dict([*self._designs.items(), (terms, rows)][-MOST_DESIGNS:])
        return rows

    def _source(self) -> _core.Source:
        return _core.Source.file(self._settings.data, self._settings.csv_format)

    def _read_columns(self, question: Question) -> _core.GuardedProfile:
        policy, threads = self._settings.policy, self._settings.threads
        return _core.GuardedProfile(
            policy, threads, self._source(), *split_columns(question.specification)
        )

    def _classified(self, question: Question, model: _core.StudyModel) -> _core.GuardedProfile:
        if not self._profile or self._profile[0] != model.to_json():
            profile = self._read_columns(question)
            profile.classify(model)
            self._profile = model.to_json(), profile
        return self._profile[1]

    def _read(self, question: Question) -> tuple[_core.GuardedSite, _core.Introduction, str]:
        self._held, self._table, self._designs, self._profile = (), None, {}, None
        table = _core.GuardedSite(self._settings.policy, self._settings.threads)
        found = table.read(self._source(), split_columns(question.specification)[0])
        asked = json.loads(question.specification)
        say("fit", "; ".join(of["formula"] for of in [asked, *asked.get("other_formulas", [])]))
        # Keyed, so that the coordinator cannot test a guess of the data against it.
        text = f"{question.fit} {found.fingerprint}".encode()
        fingerprint = hmac.digest(self._secret, text, "sha256").hex()
        self._held, self._table = (question.fit, question.specification, fingerprint), table
        return table, found, fingerprint
