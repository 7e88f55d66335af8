#!/bin/sh
# Cargo's RUSTDOC. To find doctests, rustdoc reads source that names the kit.

for library in /tmp/invigil-rust/for-*/libinvigil_kit.rlib; do :; done
exec rustdoc "$@" --extern "invigil_kit=$library"
