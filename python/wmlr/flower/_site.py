"""The ClientApp: what a site answers."""

import hashlib
import hmac
import json
import traceback

from cryptography.hazmat.primitives.asymmetric.ec import EllipticCurvePrivateKey
from flwr.app import Context, Message, RecordDict
from flwr.clientapp import ClientApp

from wmlr import _core
from wmlr._errors import InputError
from wmlr.flower._census import take_counts
from wmlr.flower._console import say
from wmlr.flower._keys import mask_key, secret_of
from wmlr.flower._masks import Masks
from wmlr.flower._protocol import (
    CHECK_ROUND,
    LARGEST_PAYLOAD,
    Answer,
    Numbers,
    Question,
    pack,
    unpack,
)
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
        description, fingerprint, columns = self._read(question)
        fields = json.loads(description)
        fields["site"] = ""
        for warning in fields["warnings"]:
            say("warning", warning)
        path = str(self._settings.data)
        fields["warnings"] = [text.replace(path, "its file") for text in fields["warnings"]]
        if self._roster and fields["warnings"]:  # They may count this site's rows.
            fields["warnings"] = ["its operator has been shown a warning about its file"]
        # Digests show that two sites share a group, and keep its label from plain sight.
        fields["group_labels"] = sorted(
            hashlib.sha256(f"{question.fit} {label}".encode()).hexdigest()[:32]
            for label in fields["group_labels"]
        )
        if not self._roster:
            return Answer(1, json.dumps(fields), fingerprint), None
        counts = take_counts(fields, columns, self._roster)
        answer = Answer(1, json.dumps(fields), fingerprint, self._packed(question, counts))
        return answer, Basis(counts)

    def _sum(self, question: Question) -> tuple[Answer, Basis | None]:
        wanted = (question.fit, question.specification, question.fingerprint)
        if self._held != (*wanted, question.schema):
            if self._held != wanted and self._read(question)[1] != question.fingerprint:
                raise InputError("its data has changed since the fit began")
            self._held = ()
            self._rows.build(question.schema, self._settings.folder / "design")
            self._held = (*wanted, question.schema)
        if question.round == CHECK_ROUND:
            return Answer(CHECK_ROUND), None
        basis = Basis(*self._rows.reply(unpack(question.request)))
        return Answer(question.round, sums=self._packed(question, basis.sums)), basis

    def _packed(self, question: Question, sums: Numbers) -> bytes:
        if not self._masks:
            return pack(sums)
        if len(sums) > (most := LARGEST_PAYLOAD // _core.masked_number_bytes):
            raise InputError(f"the request asks for over {most} masked numbers")
        return self._masks.hide(question, sums)

    def _read(self, question: Question) -> tuple[str, str, list[str]]:
        self._held = ()
        source = _core.Source.file(self._settings.data, self._settings.csv_format)
        description, digest, columns = self._rows.read(source, question.specification)
        say("fit", json.loads(question.specification)["formula"])
        # Keyed, so that the coordinator cannot test a guess of the data against it.
        fingerprint = hmac.digest(self._secret, f"{question.fit} {digest}".encode(), "sha256").hex()
        self._held = (question.fit, question.specification, fingerprint)
        return description, fingerprint, columns
