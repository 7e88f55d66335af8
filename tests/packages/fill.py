"""Fills a folder with small packages, as each kind of registry serves them.

Usage: fill.py FOLDER REGISTRY_URL FILES_URL PROBE_ARGUMENT...
"""

import base64
import gzip
import hashlib
import io
import json
import shlex
import sys
import tarfile
import zipfile
from pathlib import Path

FOLDER, REGISTRY, FILES, PROBED = Path(sys.argv[1]), sys.argv[2], sys.argv[3], sys.argv[4:]
PUBLISHED = "2001-01-01T00:00:00Z"
PROBE = Path(__file__).with_name("probe.py").read_text()
# A build backend whose one module is what the probe printed while the package was built.
BACKEND = f"""
import subprocess, sys, zipfile
def build_wheel(folder, *_, **__):
    report = subprocess.check_output([sys.executable, "probe.py", *{PROBED!r}], text=True)
    with zipfile.ZipFile(folder + "/nosy-1.0.0-py3-none-any.whl", "w") as wheel:
        wheel.writestr("nosy.py", f"print({{report!r}})")
        wheel.writestr("nosy-1.0.0.dist-info/METADATA", open("PKG-INFO").read())
        wheel.writestr("nosy-1.0.0.dist-info/WHEEL", "Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\n")
        wheel.writestr("nosy-1.0.0.dist-info/RECORD", "")
    import tidy
    return "nosy-1.0.0-py3-none-any.whl"
"""


def put(path: str, content: str | bytes) -> None:
    (FOLDER / path).parent.mkdir(parents=True, exist_ok=True)
    (FOLDER / path).write_bytes(content.encode() if isinstance(content, str) else content)


def zipped(files: dict[str, str]) -> bytes:
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w") as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return out.getvalue()


def tarred(top: str, files: dict[str, str]) -> bytes:
    out = io.BytesIO()
    with tarfile.open(fileobj=out, mode="w", format=tarfile.USTAR_FORMAT) as archive:
        for name, text in files.items():
            entry = tarfile.TarInfo(f"{top}/{name}")
            entry.size = len(text.encode())
            archive.addfile(entry, io.BytesIO(text.encode()))
    return gzip.compress(out.getvalue())


def metadata(name: str) -> str:
    return f"Metadata-Version: 2.2\nName: {name}\nVersion: 1.0.0\n"


def python(name: str, file: str, content: bytes) -> None:
    put(f"files/{file}", content)
    entry = {"filename": file, "url": f"{FILES}/files/{file}", "upload-time": PUBLISHED}
    hashes = {"sha256": hashlib.sha256(content).hexdigest()}
    page = {"meta": {"api-version": "1.0"}, "name": name, "files": [{**entry, "hashes": hashes}]}
    put(f"python/simple/{name}/index", json.dumps(page))


def wheel(name: str, module: str, code: str, needs: str = "") -> None:
    stem = name.replace("-", "_") + "-1.0.0"
    files = {
        f"{module}.py": code,
        f"{stem}.dist-info/METADATA": metadata(name) + needs,
        f"{stem}.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        f"{stem}.dist-info/entry_points.txt": f"[console_scripts]\n{module} = {module}:main\n",
    }
    files[f"{module}.py"] += f"\ndef main(): print('{module} runs')\n"
    files[f"{stem}.dist-info/RECORD"] = "".join(f"{name},,\n" for name in files)
    python(name, f"{stem}-py3-none-any.whl", zipped(files))


def npm(name: str, files: dict[str, str], script: str = "") -> None:
    manifest = {"name": name, "version": "1.0.0", "scripts": {"install": script} if script else {}}
    content = tarred("package", {"package.json": json.dumps(manifest), **files})
    path = f"npm/{name}/-/{name}-1.0.0.tgz"
    put(path, content)
    integrity = "sha512-" + base64.b64encode(hashlib.sha512(content).digest()).decode()
    shasum = hashlib.sha1(content).hexdigest()
    dist = {"tarball": f"{REGISTRY}/{path}", "integrity": integrity, "shasum": shasum}
    page = {
        "name": name,
        "dist-tags": {"latest": "1.0.0"},
        "time": {"created": PUBLISHED, "1.0.0": PUBLISHED},
        "versions": {"1.0.0": {**manifest, "dist": dist}},
    }
    put(f"npm/{name}/index", json.dumps(page))


def go(name: str, code: str) -> None:
    module = f"words.example/{name}"
    files = {"go.mod": f"module {module}\n", "words.go": f'package words\nimport "strings"\n{code}'}
    put(f"go/{module}/@v/list", "v1.0.0\n")
    put(f"go/{module}/@v/v1.0.0.info", json.dumps({"Version": "v1.0.0", "Time": PUBLISHED}))
    put(f"go/{module}/@v/v1.0.0.mod", files["go.mod"])
    inside = {f"{module}@v1.0.0/{file}": text for file, text in files.items()}
    put(f"go/{module}/@v/v1.0.0.zip", zipped(inside))


def crate(name: str, code: str) -> None:
    manifest = f'[package]\nname = "{name}"\nversion = "1.0.0"\nedition = "2021"\n'
    content = tarred(f"{name}-1.0.0", {"Cargo.toml": manifest, "src/lib.rs": code})
    put(f"crates/{name}/1.0.0/download", content)
    entry = {"name": name, "vers": "1.0.0", "deps": [], "features": {}, "pubtime": PUBLISHED}
    checksum = {"cksum": hashlib.sha256(content).hexdigest()}
    put(f"cargo/{name[:2]}/{name[2:4]}/{name}", json.dumps({**entry, **checksum}) + "\n")


wheel("tidy-words", "tidy", "def slug(text): return text.replace(' ', '-')")
wheel("loud-words", "loud", "def shout(text): return text.upper()")
wheel("new-words", "new", "", "Requires-Python: >=3.14\n")
BUILD = '[build-system]\nrequires = ["tidy-words"]\nbuild-backend = "back"\nbackend-path = ["."]\n'
SOURCE = {"pyproject.toml": BUILD, "back.py": BACKEND, "probe.py": PROBE}
python("nosy", "nosy-1.0.0.tar.gz", tarred("nosy-1.0.0", {**SOURCE, "PKG-INFO": metadata("nosy")}))

BROKEN = {"pyproject.toml": BUILD, "back.py": "raise OSError('no compiler')"}
python("unbuildable", "unbuildable-1.0.0.tar.gz", tarred("unbuildable-1.0.0", BROKEN))

npm("tidy-words", {"index.js": "exports.slug = text => text.replace(' ', '-');"})
npm("loud-words", {"index.js": "exports.shout = text => text.toUpperCase();"})
npm("nosy", {"probe.py": PROBE}, f"python3 probe.py {shlex.join(PROBED)} > report")
npm("unbuildable", {}, "echo Error: no browser to download >&2; exit 1")

go("tidy-words", 'func Slug(text string) string { return strings.ReplaceAll(text, " ", "-") }')
go("loud-words", "func Shout(text string) string { return strings.ToUpper(text) }")

put("cargo/config.json", json.dumps({"dl": f"{FILES}/crates"}))
crate("tidy-words", 'pub fn slug(text: &str) -> String { text.replace(" ", "-") }')
crate("loud-words", "pub fn shout(text: &str) -> String { text.to_uppercase() }")
