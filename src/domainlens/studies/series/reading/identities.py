"""What tells whether a checkpoint is the one that was read before."""

from pathlib import Path

from xxhash import xxh3_128

from domainlens.errors import InputError
from domainlens.files import file_digest, fingerprint
from domainlens.studies.series.reading.listing import Listed

WEIGHTS = ("*.safetensors", "pytorch_model*.bin", "adapter_model.bin", "*config.json")


class Identities:
    def __init__(self, commits: dict[str, str], hashes: dict[str, str]) -> None:
        """Both are filled in: each hub name's commit, and files' hashes by size and time."""
        self.commits, self.hashes = commits, hashes

    def digest(self, entry: Listed) -> str:
        if not entry.on_hub:
            files = sorted(file for pattern in WEIGHTS for file in Path(entry.name).glob(pattern))
            return fingerprint({file.name: self._hash(file) for file in files if file.is_file()})
        if entry.name not in self.commits:
            from domainlens.models.checkpoints.checkpoint import Checkpoint

            if not (commit := Checkpoint.named(entry.name).commit):
                raise InputError(f"'{entry.name}' was not found; check it, and the connection")
            self.commits[entry.name] = commit
        return self.commits[entry.name]

    def pinned(self, entry: Listed) -> str:
        """A name that will always give the same weights."""
        return (
            f"{entry.name.partition('@')[0]}@{self.digest(entry)}" if entry.on_hub else entry.name
        )

    def _hash(self, file: Path) -> str:
        status = file.stat()
        key = fingerprint(str(file.resolve()), status.st_size, status.st_mtime_ns)
        if key not in self.hashes:
            self.hashes[key] = file_digest(file, xxh3_128)
        return self.hashes[key]
