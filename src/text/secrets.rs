//! The values that the user handed to a sandbox, which are blanked wherever invigil writes.
//!
//! A sandbox's words leave invigil in two ways only: as an [`super::Untrusted`] that is displayed or
//! serialised, and as a log. Both go through [`blanked`].

use std::borrow::Cow;
use std::ops::Range;
use std::path::Path;
use std::sync::{PoisonError, RwLock};

use memchr::memmem;

/// A shorter value, such as `1` or `true`, is no key, and blanking it would garble other text.
const SHORTEST: usize = 8;
/// The shortest start or end of a secret that is blanked where an ellipsis stands for the rest.
const SHORTEST_PART: usize = 4;
const ELLIPSES: [&str; 2] = ["...", "…"];
/// The last words of the names of variables that choose a setting, such as `NODE_ENV`.
const SETTINGS: [&str; 12] = [
    "DIR", "EDITOR", "ENV", "HOME", "HOST", "LANG", "MODE", "MODEL", "MODULE", "PATH", "REGION",
    "TZ",
];

static SECRETS: RwLock<Vec<String>> = RwLock::new(Vec::new());

/// Has the values of these variables blanked from now on, but for those that `is_public` accepts.
pub fn conceal(
    variables: impl Iterator<Item = (String, String)>,
    is_public: impl Fn(&str) -> bool,
) {
    let forms = variables.flat_map(|(name, value)| forms_of(&name, &value));
    let mut secrets = SECRETS.write().unwrap_or_else(PoisonError::into_inner);
    secrets.extend(forms.filter(|form| !is_public(form)));
    secrets.sort();
    secrets.dedup();
}

pub fn any() -> bool {
    !SECRETS.read().unwrap_or_else(PoisonError::into_inner).is_empty()
}

/// `bytes`, with `***` in place of each secret.
pub fn blanked(bytes: &[u8]) -> Cow<'_, [u8]> {
    without(&SECRETS.read().unwrap_or_else(PoisonError::into_inner), bytes)
}

pub fn blanked_text(text: &str) -> Cow<'_, str> {
    match blanked(text.as_bytes()) {
        Cow::Borrowed(_) => text.into(),
        Cow::Owned(bytes) => String::from_utf8_lossy(&bytes).into_owned().into(),
    }
}

/// The ways in which a program may print the secret part of a variable.
fn forms_of(name: &str, value: &str) -> Vec<String> {
    let is_setting = name.rsplit('_').next().is_some_and(|word| SETTINGS.contains(&word))
        || name.ends_with("BASE_URL")
        || value.starts_with('/') && Path::new(value).exists();
    let password = || Some(value.split_once("://")?.1.rsplit_once('@')?.0.split_once(':')?.1);
    let parts = value.lines().map(str::trim).filter(|_| !is_setting).chain(password());
    let forms = parts.filter(|part| part.len() >= SHORTEST).flat_map(|part| {
        let escaped = part.replace('\\', r"\\");
        [part.into(), escaped.replace('"', "\\\""), escaped.replace('\'', r"\'")]
    });
    forms.collect()
}

fn without<'b>(secrets: &[String], bytes: &'b [u8]) -> Cow<'b, [u8]> {
    let mut found =
        Vec::from_iter(secrets.iter().flat_map(|secret| places(secret.as_bytes(), bytes)));
    if found.is_empty() {
        return bytes.into();
    }
    found.sort_by_key(|place| place.start);
    let (mut blanked, mut done) = (Vec::new(), 0);
    for place in found {
        // Secrets may overlap, and then share one mark.
        if let Some(before) = bytes.get(done..place.start) {
            blanked.extend([before, b"***"].concat());
        }
        done = done.max(place.end);
    }
    blanked.extend(&bytes[done..]);
    blanked.into()
}

/// Where `secret` is, whole or cut short. Test runners and invigil both shorten long values.
fn places(secret: &[u8], bytes: &[u8]) -> Vec<Range<usize>> {
    let mut found =
        Vec::from_iter(memmem::find_iter(bytes, secret).map(|start| start..start + secret.len()));
    let lengths = || (SHORTEST_PART..secret.len()).rev();
    for ellipsis in ELLIPSES {
        for start in memmem::find_iter(bytes, ellipsis) {
            let end = start + ellipsis.len();
            let head = lengths().find(|&length| bytes[..start].ends_with(&secret[..length]));
            let tail = lengths()
                .find(|&length| bytes[end..].starts_with(&secret[secret.len() - length..]));
            found.extend(head.map(|length| start - length..start));
            found.extend(tail.map(|length| end..end + length));
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_secret_is_blanked_in_each_form_and_a_setting_is_not() {
        let table = [
            ("TOKEN", "made-up-4711", "Bearer made-up-4711.", "Bearer ***."),
            ("TOKEN", "made-up-4711", "'made-...4711' made-u… m...", "'***...***' ***… m..."),
            ("KEY", "first-line\nsecond-line", r"'first-line\nsecond-line'", r"'***\n***'"),
            ("KEY", r#"say "a\b" twice"#, r#""say \"a\\b\" twice""#, r#""***""#),
            ("DB_HOST", "pg://me:made-up-4711@db", "pg://me:made-up-4711@db", "pg://me:***@db"),
            ("NODE_ENV", "development", "development", "development"),
            ("DEBUG", "true", "true", "true"),
            ("TOOLS", "/usr/bin", "/usr/bin/sh", "/usr/bin/sh"),
        ];
        for (name, value, text, expected) in table {
            let blanked = without(&forms_of(name, value), text.as_bytes());
            assert_eq!(String::from_utf8_lossy(&blanked), expected);
        }
    }

    proptest! {
        #![proptest_config(crate::text::seeded())]
        #[test]
        fn no_secret_is_left_however_they_overlap(
            secrets in prop::collection::vec("[ab]{5,6}", 1..4),
            text in "[ab.…]{0,3}([ab]{0,12}[.…]{0,4}){0,5}",
        ) {
            let blanked = String::from_utf8(without(&secrets, text.as_bytes()).into()).unwrap();
            prop_assert!(!secrets.iter().any(|secret| blanked.contains(secret)));
        }
    }
}
