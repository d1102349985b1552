"""The ClientApp: what a site answers."""

import hashlib
import hmac
import json
import os
import traceback
from argparse import Namespace
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from flwr.app import Context, Message, RecordDict
from flwr.clientapp import ClientApp

from wmlr import _core
from wmlr._errors import InputError
from wmlr.flower._console import say
from wmlr.flower._protocol import Answer, Question, pack, unpack
from wmlr.flower._sent_log import SentLog


@dataclass(frozen=True)
class SiteSettings:
    data: Path
    csv_format: _core.CsvFormat
    policy: _core.SitePolicy
    max_rounds: int
    threads: int
    folder: Path

    @classmethod
    def from_arguments(cls, arguments: Namespace) -> Self:
        if not (arguments.data.is_file() and os.access(arguments.data, os.R_OK)):
            raise InputError(f"{arguments.data} is not a file that can be read")
        csv_format = _core.parse_csv_format(arguments.csv or [])
        policy = _core.SitePolicy(
            columns=arguments.columns,
            min_rows=arguments.min_rows,
            min_level_rows=arguments.min_level_rows,
            max_terms_per_row=arguments.max_terms_per_row,
            group_digests=not arguments.no_group_digests,
        )
        return cls(
            data=arguments.data,
            csv_format=csv_format,
            policy=policy,
            max_rounds=arguments.max_rounds,
            threads=arguments.threads,
            folder=arguments.folder,
        )


class Site:
    def __init__(self, settings: SiteSettings, secret: bytes) -> None:
        self._settings = settings
        self._path = settings.data.absolute()
        self._scratch = settings.folder.absolute() / "design"
        self._secret = secret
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
        question = None
        try:
            question = Question.from_records(records)
            if self._log.exhausted():
                raise InputError(
                    "the site's policy refuses the fit: "
                    f"it answers at most {self._settings.max_rounds} rounds in 24 hours"
                )
            answer = self._describe(question) if question.round == 1 else self._sum(question)
        except InputError as error:
            answer = Answer(question.round if question else 0, refusal=self._pathless(str(error)))
            say("refused", str(error))
        except Exception as error:
            # No one has checked that this error's text is free of cells.
            traceback.print_exc()
            refusal = f"it failed with {type(error).__name__}; its operator has the details"
            answer = Answer(question.round if question else 0, refusal=refusal)
        self._log.record(question, answer)
        return answer

    def _describe(self, question: Question) -> Answer:
        description, fingerprint = self._read(question)
        fields = json.loads(description)
        fields["site"] = ""
        fields["warnings"] = [self._pathless(warning) for warning in fields["warnings"]]
        # Digests show that two sites share a group, and keep its label from plain sight.
        fields["group_labels"] = sorted(
            hashlib.sha256(f"{question.fit} {label}".encode()).hexdigest()[:32]
            for label in fields["group_labels"]
        )
        return Answer(1, description=json.dumps(fields), fingerprint=fingerprint)

    def _sum(self, question: Question) -> Answer:
        wanted = (question.fit, question.specification, question.fingerprint)
        if self._held != (*wanted, question.schema):
            if self._held != wanted and self._read(question)[1] != question.fingerprint:
                raise InputError("its data has changed since the fit began")
            self._held = ()
            self._rows.build(question.schema, self._scratch)
            self._held = (*wanted, question.schema)
        return Answer(question.round, sums=pack(self._rows.reply(unpack(question.request))))

    def _read(self, question: Question) -> tuple[str, str]:
        self._held = ()
        source = _core.Source.file(self._path, self._settings.csv_format)
        description, digest = self._rows.read(source, question.specification)
        say("fit", json.loads(question.specification)["formula"])
        # Keyed, so that the coordinator cannot test a guess of the data against it.
        fingerprint = hmac.digest(self._secret, f"{question.fit} {digest}".encode(), "sha256").hex()
        self._held = (question.fit, question.specification, fingerprint)
        return description, fingerprint

    def _pathless(self, text: str) -> str:
        return text.replace(str(self._path), "its file").replace(str(self._scratch), "its design")
