//! Makes a Rust function return an empty value, in a way that compiles for any signature.
//!
//! The old body stays, after `if true { return ... }`, so that nothing becomes unused and an
//! `impl Trait` keeps its type.

use super::attributes;
use crate::change::splice::Splice;
use crate::change::tree::Node;

const ALLOW: &str = "#[allow(warnings, unused, unused_qualifications, unreachable_pub, elided_lifetimes_in_paths, clippy::all)]";

/// Method lookup tries the receiver with the most references first, and skips an `impl` whose
/// bounds do not hold. That picks the best value the type offers without knowing the type.
const CHOOSER: &str = "struct HollowOf<T>(CORE::marker::PhantomData<T>); \
    trait HollowOk<T> { fn hollow_value(&self) -> T; } \
    impl<T: CORE::default::Default, E> HollowOk<CORE::result::Result<T, E>> for &&HollowOf<CORE::result::Result<T, E>> \
    { fn hollow_value(&self) -> CORE::result::Result<T, E> { CORE::result::Result::Ok(T::default()) } } \
    impl HollowOk<CORE::cmp::Ordering> for &&HollowOf<CORE::cmp::Ordering> \
    { fn hollow_value(&self) -> CORE::cmp::Ordering { CORE::cmp::Ordering::Equal } } \
    trait HollowDefault<T> { fn hollow_value(&self) -> T; } \
    impl<T: CORE::default::Default> HollowDefault<T> for &HollowOf<T> { fn hollow_value(&self) -> T { T::default() } } \
    trait HollowPanic<T> { fn hollow_value(&self) -> T; } \
    impl<T> HollowPanic<T> for HollowOf<T> { fn hollow_value(&self) -> T { CORE::panic!(\"hollowed out\") } }";

pub fn hollow(function: Node) -> Vec<Splice> {
    let Some(body) = function.field("body") else {
        return Vec::new();
    };
    let top = attributes::top(body);
    let is_const = function
        .children()
        .any(|node| node.kind() == "function_modifiers" && node.has_token("const"));
    let exit = match function.field("return_type") {
        None => "return".to_owned(),
        Some(returned) => match plain_value(returned) {
            Some(value) => format!("return {value}"),
            // It can call no trait, and a panic would fail the build wherever a constant uses it.
            None if is_const => return Vec::new(),
            None if is_iterator(returned)
                && body.find(&["return_expression", "return"]).next().is_none() =>
            {
                let open = format!("{}::iter::Iterator::take({{ let () = (); ", core(function));
                return vec![
                    Splice::insert(top, open),
                    Splice::insert(body.span().end.saturating_sub(1), "}, 0) "),
                ];
            }
            None if returned.find(&["abstract_type", "never_type"]).next().is_some() => {
                format!("{}::panic!(\"hollowed out\")", core(function))
            }
            None => {
                let chooser = format!(
                    "{CHOOSER} return (&&&HollowOf::<RETURNED>(CORE::marker::PhantomData)).hollow_value()"
                );
                chooser.replace("CORE", core(function)).replace("RETURNED", returned.text())
            }
        },
    };
    vec![Splice::insert(top, format!(" {ALLOW} let () = if true {{ {exit}; }}; "))]
}

/// `::core` does not resolve in the 2015 edition, and `core` not beside a module of that name.
fn core(function: Node) -> &'static str {
    let module =
        function.ancestors().find(|node| node.parent_is(&["mod_item"])).unwrap_or(function.root());
    let binds_core = |item: Node| match item.kind() {
        "mod_item" => item.text_of("name") == "core",
        "use_declaration" => super::imports::bindings(item).iter().any(|(name, _)| name == "core"),
        _ => false,
    };
    if module.children().any(binds_core) { "::core" } else { "core" }
}

fn plain_value(returned: Node) -> Option<&'static str> {
    match returned.kind() {
        "unit_type" => Some("()"),
        "primitive_type" => match returned.text() {
            "bool" => Some("false"),
            "char" => Some("'\\0'"),
            "f32" | "f64" => Some("0.0"),
            _ => Some("0"),
        },
        "generic_type" if returned.text_of("type") == "Option" => Some("None"),
        "reference_type"
            if !returned.has_token("mutable_specifier") && returned.text_of("type") == "str" =>
        {
            Some("\"\"")
        }
        _ => None,
    }
}

/// `impl Iterator<...>` with no other trait, which an adapter still is.
fn is_iterator(returned: Node) -> bool {
    let text = returned.text();
    let mut bounds = text.split('+').skip(1).map(str::trim);
    text.starts_with("impl Iterator<")
        && bounds.all(|bound| bound.starts_with('\'') || bound.starts_with("use<"))
}
