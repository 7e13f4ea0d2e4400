"""Which files hold keys or other runs, so that no model is shown one that the user did not name."""

from __future__ import annotations

import os
import re
from pathlib import Path

from clearcrew._keys import is_key_name, is_unmistakable

_SETTINGS = r"(toml|ya?ml|jsonc?|ini|cfg|conf|properties|xml|env)"
_STAGE = r"(local|dev|development|test|stage|staging|prod|production|secrets?)"
_COPY = r"([._-](bak|backup|old|orig|copy|save|sw[op]|tmp|enc|\d+))*"
# Matched against the end of a path in lower case, and against that of each folder above it.
_PRIVATE_PATH = re.compile(
    rf"""(?:^|/)(
        \.env[^/]* | [^/]*\.env(rc)?(\.{_STAGE})* | env[._-]{_STAGE} | \.flaskenv | \.dev\.vars[^/]*
      | \.(clearcrew|git|hg|svn|ssh|gnupg|aws|azure|gcloud|gsutil|oci|kube|docker|terraform(\.d)?|password-store)
      | \.config/(gcloud|gh|hub|rclone|doctl|op|sops|containers) | (\.cache/|\.)huggingface/(stored_)?tokens?
      | \.m2/settings\.xml | \.gradle/gradle\.properties | \.?(pip|rclone)\.conf
      | [._]netrc | \.(npmrc|yarnrc(\.yml)?|pypirc|terraformrc|dockercfg|s3cfg|boto|databrickscfg|gitconfig)
      | \.?(pgpass(\.conf)?|pg_service\.conf|my(login)?\.cnf|htpasswd|git-credentials|vault[-_](token|pass(word)?))
      | \.[a-z_]*history | \.(bashrc|bash_profile|zshrc|zshenv|zprofile|profile) | \.mcp\.json
      | \.?(secrets?|credentials?|api[_-]?keys?|passwords?)(\.{_STAGE})?(\.({_SETTINGS}|txt|csv))?
      | (secrets|credentials|api_keys|local_settings)\.(py|js|ts|rb|php|sh|ps1|h)
      | [^/]*[._-](secrets?|credentials|creds)\.{_SETTINGS} | [^/]*access_?keys\.csv
      | (client_secret[^/]* | [^/]*service[._-]?account[^/]* | [^/]*adminsdk[^/]* | auth | \.?token)\.json
      | \.?token(\.pickle)? | master\.key | wp-config\.php | local\.settings\.json | ([^/]*\.)?kubeconfig(\.ya?ml)?
      | id_(rsa|dsa|ecdsa|ed25519)[^/.]* | ssh_host_\w+_key
      | [^/]*\.(pem|key|p8|p12|pfx|ppk|jks|keystore|keytab|kdbx|ovpn|tfstate|tfvars(\.json)?)
      | [^/]*\.(db|sqlite3?)-(wal|shm|journal)
    ){_COPY}\Z""",
    re.VERBOSE,
)
_KEY_CONTENT = re.compile(
    rb"""PRIVATE\ KEY(\ BLOCK)?----- (\s|\\[rn])++ ([A-Za-z0-9+/]{16}|Proc-Type|Version|Comment)
    | PuTTY-User-Key-File-\d: | AGE-SECRET-KEY-1[A-Z\d]{20}
    | \A\s*+\{ (?s:.{,2000}?) ("type":\s*+"(service_account|authorized_user)" | "terraform_version":)
    | client-key-data:\ *+[A-Za-z0-9+/]{16} | aws_secret_access_key\ *+=\ *+[A-Za-z0-9+/]{40}""",
    re.VERBOSE,
)
_VARIABLE = re.compile(r"""(?:export +)?([A-Z][A-Z\d_]*)=["']?(.*?)["']?""")
_DATABASE_STARTS = b"SQLite format 3\0", b"\x37\x7f\x06\x82", b"\x37\x7f\x06\x83"  # the others are its log's
_SAMPLE_BYTES = 10_000_000


def has_private_name(path: Path, root: Path) -> bool:
    """Whether the way from `root` to `path`, as spelt or with its links followed, has a usual key file's name."""
    ways = (os.path.abspath(path), os.path.abspath(root)), (os.path.realpath(path), os.path.realpath(root))
    for end, start in ways:
        way = ""
        for part in Path(end).parts[len(Path(start).parts) if Path(end).is_relative_to(start) else -1 :]:
            # Windows ignores a stream's name and final dots. Editors put # and ~ around a copy's name.
            way += "/" + part.casefold().partition(":")[0].strip("#~ ").rstrip(". ")
            if _PRIVATE_PATH.search(way):
                return True
    return False


def is_private(path: Path, root: Path) -> bool:
    """Whether a file under `root` holds keys or is a database, such as a journal, by its name or its content."""
    if has_private_name(path, root):
        return True
    real = os.path.realpath(path)
    if not os.path.isfile(real):
        return False
    if is_database(Path(real)):
        return True
    with open(real, "rb") as stream:
        data = stream.read(_SAMPLE_BYTES)
    data = data.replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe")  # which makes UTF-16 readable
    return _sets_keys(data) or _has_key_content(data)


def is_database(path: Path) -> bool:
    """Whether a file is one of SQLite's. One in use is not opened, as closing it would drop this process's locks."""
    if not os.path.isfile(path):
        return False
    database = re.sub(r"-(wal|shm|journal|owners[/\\][^/\\]+)\Z", "", os.fspath(path))
    if any(os.path.exists(database + end) for end in ("-wal", "-shm")):
        return True
    with open(path, "rb") as stream:
        return stream.read(16).startswith(_DATABASE_STARTS)


def _has_key_content(data: bytes) -> bool:
    # Looking for a few plain words is far quicker than the pattern.
    words = b"KEY", b"-Key-", b"_account", b"_user", b"terraform_", b"-key-", b"_key"
    return any(word in data for word in words) and bool(_KEY_CONTENT.search(data))


def _sets_keys(data: bytes) -> bool:
    """Whether this is a `.env` under another name: only variables, and one of them a key."""
    has_key = False
    for line in map(str.strip, data[:65536].decode(errors="replace").splitlines()):
        if variable := _VARIABLE.fullmatch(line):
            has_key = has_key or (is_key_name(variable[1]) and is_unmistakable(variable[2]))
        elif line and not line.startswith("#"):
            return False
    return has_key
