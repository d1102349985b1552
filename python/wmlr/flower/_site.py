"""The ClientApp: what a site answers."""

import hashlib
import hmac
import json
import traceback
from dataclasses import replace

import numpy as np
from cryptography.hazmat.primitives.asymmetric.ec import EllipticCurvePrivateKey
from flwr.app import Context, Message, RecordDict
from flwr.clientapp import ClientApp

from wmlr import _core
from wmlr._errors import InputError
from wmlr.flower._census import declare_levels, take_counts
from wmlr.flower._console import say
from wmlr.flower._keys import mask_key, secret_of
from wmlr.flower._masks import Masks
from wmlr.flower._profiles import (
    DESCRIBED,
    describe_columns,
    read_columns,
    split_columns,
    unpack_question,
)
from wmlr.flower._protocol import CELLS_ROUND, Answer, Numbers, Question, pack, unpack
from wmlr.flower._sent_log import Basis, SentLog
from wmlr.flower._site_settings import SiteSettings


class Site:
    def __init__(self, settings: SiteSettings, key: EllipticCurvePrivateKey) -> None:
        self._settings = settings
        self._secret = secret_of(key)
        self._roster = settings.consent.roster
        self._masks = None
        if self._roster:
            self._masks = Masks(self._roster, mask_key(key), settings.folder / "used-masks")
            place = self._roster.place_of(mask_key(key).public_key().public_bytes_raw())
            settings.policy.join_pool(self._roster.min_people, len(self._roster.keys), place)
        self._log = SentLog(settings.folder, settings.max_rounds)
        self._rows = _core.GuardedSite(settings.policy, settings.threads)
        # The fit, specification and fingerprint of the rows at hand, and then their schema.
        self._held: tuple[str, ...] = ()

    def client_app(self) -> ClientApp:
        app = ClientApp()

        @app.query()
        def query(message: Message, _context: Context) -> Message:
            return Message(self.answer(message.content).to_records(), reply_to=message)

        return app

    def answer(self, records: RecordDict) -> Answer:
        question = basis = None
        try:
            question = Question.from_records(records)
            self._require_consent(question)
            answer, basis = (self._describe if question.round == 1 else self._sum)(question)
        except InputError as error:
            answer = Answer(question.round if question else 0, refusal=str(error))
            say("refused", str(error))
        except Exception as error:
            # No one has checked that this error's text is free of cells.
            traceback.print_exc()
            refusal = f"it failed with {type(error).__name__}; its operator has the details"
            answer = Answer(question.round if question else 0, refusal=refusal)
        self._log.record(question, answer, basis)
        return answer

    def _require_consent(self, question: Question) -> None:
        objections = list(
            self._settings.consent.objections(question.specification, question.roster)
        )
        if self._log.exhausted():
            objections.append(f"it answers at most {self._settings.max_rounds} rounds in 24 hours")
        if objections:
            raise InputError(f"the site's policy refuses the fit: {'; '.join(objections)}")

    def _describe(self, question: Question) -> tuple[Answer, Basis | None]:
        found, fingerprint = self._read(question)
        fields = json.loads(found.description)
        fields["site"] = ""
        if split_columns(question.specification)[1]:
            fields[DESCRIBED] = describe_columns(self._settings, question.specification)
        for warning in fields["warnings"]:
            say("warning", warning)
        if fields["warnings"]:  # They may count a few rows, or name one.
            fields["warnings"] = ["its operator has been shown a warning about its file"]
        # Digests show that two sites share a group, and keep its label from plain sight.
        fields["group_labels"] = sorted(
            hashlib.sha256(f"{question.fit} {label}".encode()).hexdigest()[:32]
            for label in fields["group_labels"]
        )
        if not (self._roster and self._masks):
            return Answer(1, json.dumps(fields), fingerprint), None
        if self._roster.levels:
            declare_levels(fields, found.own_levels, self._roster)
        counts = take_counts(fields, found.columns)
        notes = self._masks.notes.seal(question.fit, np.array(found.usual_values))
        hidden = self._masks.hide(question, counts)
        return Answer(1, json.dumps(fields), fingerprint, hidden, notes=notes), Basis(counts)

    def _sum(self, question: Question) -> tuple[Answer, Basis | None]:
        cells, request = question.round == CELLS_ROUND, unpack(question.request)
        if not cells and split_columns(question.specification)[1]:
            return self._profile(question)
        self._build(question)
        if self._masks and question.margins:
            margins = self._rows.cell_margins() if cells else self._rows.margins(request)
            return self._send_margins(self._masks, question, margins)
        signs = self._masks.signs(question) if self._masks else np.zeros(0)
        if cells:
            schema, objections, details = self._rows.judge_cells(signs)
            if details:
                say("not sent", f"among the small cells is {', '.join(details)}")
            return Answer(CELLS_ROUND, schema, withheld="\n".join(objections)), None
        return self._send(question, *self._rows.reply(request, signs))

    def _profile(self, question: Question) -> tuple[Answer, Basis]:
        model, request = unpack_question(question.schema)
        self._build(replace(question, schema=model.schema))  # So the limits on a model hold too.
        profile = read_columns(self._settings, question.specification)
        profile.classify(model)
        if self._masks and question.margins:
            return self._send_margins(self._masks, question, profile.margins(request))
        signs = self._masks.signs(question) if self._masks else np.zeros(0)
        return self._send(question, *profile.reply(request, signs))

    @staticmethod
    def _send_margins(masks: Masks, question: Question, margins: Numbers) -> tuple[Answer, Basis]:
        return Answer(question.round, sums=masks.hide_margins(question, margins)), Basis(margins)

    def _send(
        self,
        question: Question,
        sums: Numbers,
        withheld: list[str],
        details: list[str],
        fewest: float,
    ) -> tuple[Answer, Basis]:
        for detail in details:
            say("not sent", detail)
        packed = self._masks.hide(question, sums) if self._masks else pack(sums)
        answer = Answer(question.round, sums=packed, withheld="\n".join(withheld))
        return answer, Basis(sums, fewest)

    def _build(self, question: Question) -> None:
        wanted = (question.fit, question.specification, question.fingerprint)
        if self._held == (*wanted, question.schema):
            return
        others = self._masks.notes.open(question.fit, question.notes)[1] if self._masks else []
        if self._held != wanted and self._read(question)[1] != question.fingerprint:
            raise InputError("its data has changed since the fit began")
        self._held = ()
        usual_values = [values.tolist() for values in others]
        self._rows.build(question.schema, usual_values, self._settings.folder / "design")
        self._held = (*wanted, question.schema)

    def _read(self, question: Question) -> tuple[_core.Introduction, str]:
        self._held = ()
        source = _core.Source.file(self._settings.data, self._settings.csv_format)
        found = self._rows.read(source, split_columns(question.specification)[0])
        say("fit", json.loads(question.specification)["formula"])
        # Keyed, so that the coordinator cannot test a guess of the data against it.
        text = f"{question.fit} {found.fingerprint}".encode()
        fingerprint = hmac.digest(self._secret, text, "sha256").hex()
        self._held = (question.fit, question.specification, fingerprint)
        return found, fingerprint
