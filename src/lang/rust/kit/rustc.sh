#!/bin/sh
# Cargo's RUSTC_WRAPPER. It offers the kit to the project's own crates, and when a generated piece
# does not compile, empties that piece and tries again.

kit=${0%/*}
work=/tmp/invigil-rust

# Cargo's questions about the compiler, and a build script's probes, ask for no JSON.
case "$*" in *--error-format=json*) ;; *) exec "$@" ;; esac
case ${CARGO_MANIFEST_DIR:-}/ in "$INVIGIL_ROOT"/*) ;; *) exec "$@" ;; esac

out=. target='' previous=''
for word; do
    case $previous in --out-dir) out=$word ;; --target) target=$word ;; esac
    previous=$word
done

library=$work/for-${target##*/}/libinvigil_kit.rlib
mkdir -p "${library%/*}"
(
    flock 9
    [ -e "$work/pieces" ] || { mkdir "$work/pieces" && cp "$kit"/*.rs "$work/pieces"; }
    chmod -R u+w "$work/pieces"
    # Specialisation is unstable. Only the kit is compiled with it.
    [ -e "$library" ] || RUSTC_BOOTSTRAP=1 "$1" "$kit/lib.rs" -o "$library" --edition 2021 \
        --crate-name invigil_kit --crate-type rlib --cap-lints allow -C embed-bitcode=no \
        -C debug-assertions=no -C codegen-units=1 --cfg "$INVIGIL_PART" ${target:+--target "$target"}
    # Whatever links this crate looks for the kit beside it.
    ln -sf "$library" "$out/"
) 9>"$work/lock"

said=$work/said-$$
leniency=''
while :; do
    "$@" --extern "invigil_kit=$library" $leniency 2>"$said" && status=0 || status=$?
    [ "$status" = 0 ] && break
    blamed=$(grep '"level":"error"' "$said" | grep -v '"code":{"code":"[a-z]' |
        grep -o "$work/pieces/piece-[0-9]*\.rs" | sort -u)
    if [ -z "$blamed" ] || [ "$blamed" = "${emptied:-}" ]; then
        # The project may deny a lint that generated code trips. Capping lints is the last resort,
        # because it discards the incremental cache.
        if [ -n "$leniency" ] || ! grep -q '"code":{"code":"\([a-z]\|E0453\)' "$said"; then break; fi
        leniency=--cap-lints=allow
    fi
    for piece in $blamed; do echo '{}' >"$piece"; done
    emptied=$blamed
done
cat "$said" >&2
exit "$status"
