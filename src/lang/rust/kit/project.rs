//! Shows the project's own structs and enums, whose fields generated code lists.

use crate::json;
use crate::show::{AsItems, AsParsed, AsText, IsError, Look, Purpose, Show};

pub trait Parts: Sized {
    fn parts<'s>(&'s self, to: &mut Fields<'s>);

    #[cfg(serving)]
    fn assemble(from: &crate::Json) -> Option<Self>;
}

#[derive(Default)]
pub struct Fields<'s> {
    pub kind: &'static str,
    /// Empty for a struct.
    pub variant: &'static str,
    /// It derives `Debug` or `PartialEq`, through which a caller can tell its private fields apart.
    pub is_transparent: bool,
    public: Vec<(&'static str, &'s dyn Show)>,
    private: Vec<(&'static str, &'s dyn Show)>,
}

impl<'s> Fields<'s> {
    pub fn public(&mut self, name: &'static str, value: &'s dyn Show) {
        self.public.push((name, value));
    }

    pub fn private(&mut self, name: &'static str, value: &'s dyn Show) {
        self.private.push((name, value));
    }

    fn record(&self, public: &str, private: &str) -> String {
        let kind = json::quoted(self.kind);
        format!(r#"{{"t":"record","kind":{kind},"fields":[{public}],"private":[{private}]}}"#)
    }

    #[cfg(capturing)]
    fn whole(&self, look: &mut Look) -> String {
        self.record(&listed(&self.public, look), &listed(&self.private, look))
    }

    /// `None` if part of it cannot be seen, so that two different values might share one.
    #[cfg(capturing)]
    pub(crate) fn fingerprint(&self) -> Option<u64> {
        let mut look = Look::new(Purpose::Fingerprint);
        let whole = self.whole(&mut look);
        look.is_exact.then_some(json::digest(&whole))
    }
}

/// What the type's traits offer besides its fields.
trait Traits: AsItems + AsParsed + AsText + IsError {
    #[cfg(serving)]
    fn loan(&self) -> crate::raw::Loan;
}

impl<T> Traits for T {
    #[cfg(serving)]
    fn loan(&self) -> crate::raw::Loan {
        crate::raw::Loan::new(self as *const T as usize, std::any::type_name::<T>())
    }
}

pub fn show<T: Parts>(value: &T, look: &mut Look) -> String {
    let mut fields = Fields::default();
    value.parts(&mut fields);
    show_fields(&fields, value, look)
}

fn show_fields(fields: &Fields<'_>, value: &dyn Traits, look: &mut Look) -> String {
    let Fields { kind, variant, .. } = *fields;
    if look.purpose == Purpose::Failure {
        if !variant.is_empty() {
            look.case = variant.into();
        } else if let Some((_, inner)) = fields.public.iter().find(|(name, _)| *name == "kind") {
            Show::show(*inner, look);
        }
        return look.unseen();
    }
    if look.purpose == Purpose::Result && value.is_error(look) {
        return json::opaque("error", variant);
    }
    if let Some(items) = value.as_items(look) {
        return items;
    }
    if !variant.is_empty() {
        let (kind, fields) = (json::quoted(kind), listed(&fields.public, look));
        return format!(
            r#"{{"t":"variant","kind":{kind},"name":"{variant}","fields":[{fields}]}}"#
        );
    }
    if fields.private.is_empty() {
        return fields.record(&listed(&fields.public, look), "");
    }
    encapsulated(fields, value, look)
}

/// A value with private fields is made again the way that it was made, so that its invariants hold
/// when that is varied. Failing that, it is copied as it is.
#[cfg(capturing)]
fn encapsulated(fields: &Fields<'_>, value: &dyn Traits, look: &mut Look) -> String {
    let recipe = match look.purpose {
        Purpose::Input => value.as_parsed(look).or_else(|| crate::capture::recipe(fields)),
        Purpose::Fingerprint => None,
        Purpose::Result | Purpose::Failure => Some(look.unseen()),
    };
    recipe.unwrap_or_else(|| fields.whole(look))
}

/// A value with private fields is seen as its callers see it: by its getters and its text.
#[cfg(serving)]
fn encapsulated(fields: &Fields<'_>, value: &dyn Traits, look: &mut Look) -> String {
    let mut seen = listed(&fields.public, look);
    let mut add =
        |name: &str, shown: &str| json::push(&mut seen, &format!(r#"["{name}()",{shown}]"#));
    if let Some(text) = value.as_text(look) {
        add("to_string", &json::scalar("text", &text));
    }
    let has_getters = crate::call::getters(fields.kind, value.loan(), look, &mut add);
    if seen.is_empty() && !has_getters && fields.is_transparent {
        seen = listed(&fields.private, look);
    }
    fields.record(&seen, "")
}

fn listed(fields: &[(&str, &dyn Show)], look: &mut Look) -> String {
    let mut list = String::new();
    for (name, value) in fields {
        json::push(&mut list, &format!(r#"["{name}",{}]"#, Show::show(*value, look)));
    }
    list
}
