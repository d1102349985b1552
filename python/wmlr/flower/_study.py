"""The analyst's folder, and the invitation that tells a site whom to trust."""

import json
import re
import shutil
import ssl
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from wmlr._errors import InputError
from wmlr.flower._keys import create_certificate, read_public_key, read_public_mask_key
from wmlr.flower._roster import FEWEST_PEOPLE, Roster

_FORMAT_VERSION = 1
_ADDRESS = re.compile(r"(?:([A-Za-z0-9.-]+)|\[([0-9A-Fa-f:]+)\]):([0-9]{1,5})")
_SITE_NAME = re.compile(r"\w[\w.-]{0,63}")


def _split_address(address: str) -> tuple[str, int]:
    match = _ADDRESS.fullmatch(address)
    if not match or not 0 < int(match[3]) < 65536:
        raise InputError(f"'{address}' is not HOST:PORT")
    return match[1] or match[2], int(match[3])


def _write_fields(path: Path, **fields: str) -> None:
    path.write_text(json.dumps({"format_version": _FORMAT_VERSION, **fields}, indent=2) + "\n")


def _read_fields(path: Path, *names: str) -> list[str]:
    try:
        fields = json.loads(path.read_bytes())
        if fields["format_version"] == _FORMAT_VERSION:
            return [str(fields[name]) for name in names]
    except (ValueError, LookupError, TypeError):
        raise InputError(f"{path} is not a file that `wmlr flower init` made") from None
    raise InputError(f"{path} is from a newer release of wmlr")


@dataclass(frozen=True)
class Invitation:
    address: str
    certificate: str

    @classmethod
    def read(cls, path: Path) -> Self:
        invitation = cls(*_read_fields(path, "address", "certificate"))
        _split_address(invitation.address)
        try:
            invitation.tls_context()
        except (ssl.SSLError, ValueError, TypeError):
            raise InputError(f"{path}: its certificate is damaged") from None
        return invitation

    def tls_context(self) -> ssl.SSLContext:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.load_verify_locations(cadata=self.certificate)
        return context


@dataclass(frozen=True)
class Study:
    folder: Path

    @property
    def key_path(self) -> Path:
        return self.folder / "key"

    @property
    def certificate_path(self) -> Path:
        return self.folder / "certificate.pem"

    @property
    def invitation_path(self) -> Path:
        return self.folder / "invitation.json"

    @property
    def roster_path(self) -> Path:
        return self.folder / "roster.json"

    @property
    def listen(self) -> tuple[str, int]:
        return _split_address(*_read_fields(self.folder / "study.json", "listen"))

    @classmethod
    def create(cls, folder: Path, address: str, listen: str | None = None) -> Self:
        host, _ = _split_address(address)
        _split_address(listen or address)
        if folder.exists() and any(folder.iterdir()):
            raise InputError(f"{folder} is not empty")
        study = cls(folder)
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        (folder / "sites").mkdir()
        certificate = create_certificate(host, study.key_path)
        study.certificate_path.write_text(certificate)
        _write_fields(study.invitation_path, address=address, certificate=certificate)
        _write_fields(folder / "study.json", listen=listen or address)
        return study

    @classmethod
    def open(cls, folder: Path) -> Self:
        if not (folder / "study.json").is_file():
            raise InputError(f"{folder} is not a study; make one with `wmlr flower init`")
        return cls(folder)

    def register(self, name: str, key_path: Path) -> None:
        if not _SITE_NAME.fullmatch(name):
            raise InputError(f"'{name}' cannot name a site: use up to 64 letters, digits, _ . or -")
        key = read_public_key(key_path)
        for site, known in self._registered().items():
            if (site == name) != (known == key):
                raise InputError(
                    f"that {'name' if site == name else 'key'} is registered already; "
                    f"to replace it, delete {self.folder / 'sites' / site}.pub"
                )
        shutil.copyfile(key_path, self.folder / "sites" / f"{name}.pub")

    def site_keys(self, chosen: list[str]) -> dict[str, bytes]:
        """Of the chosen sites, or of all if none is chosen."""
        keys = self._registered()
        if not keys:
            raise InputError(f"{self.folder} has no sites; add them with `wmlr flower register`")
        if unknown := [site for site in chosen if site not in keys]:
            raise InputError(f"--site: no site '{unknown[0]}'; the sites are {', '.join(keys)}")
        if len(set(keys.values())) < len(keys):
            raise InputError(f"two files in {self.folder / 'sites'} hold the same key")
        return {site: keys[site] for site in chosen or keys}

    def write_roster(
        self, levels: Mapping[str, Sequence[str]], min_people: int = FEWEST_PEOPLE
    ) -> Roster:
        folder = self.folder / "sites"
        keys = {site: read_public_mask_key(folder / f"{site}.pub") for site in self.site_keys([])}
        roster = Roster(keys, levels, min_people)
        self.roster_path.write_text(roster.text())
        return roster

    def roster_for(self, sites: Collection[str]) -> Roster | None:
        """A study that has one masks every fit."""
        if not self.roster_path.exists():
            return None
        roster = Roster.read(self.roster_path)
        if roster.keys.keys() != set(sites):
            raise InputError(
                f"masks cancel only over all the sites of {self.roster_path}, which are "
                f"{', '.join(roster.keys)}; fit those, or agree on a new roster"
            )
        return roster

    def _registered(self) -> dict[str, bytes]:
        paths = sorted((self.folder / "sites").glob("*.pub"))
        return {path.stem: read_public_key(path) for path in paths}
