use super::survey::survey;
use crate::change::Confined;
use crate::change::Tree;
use crate::compare::survey::{Role, Shape, Survey};

fn surveyed(path: &str, source: &str) -> Survey {
    survey(Tree::parse(Confined::IN_TESTS, path, source.as_bytes()).unwrap().root())
}

/// The public names, each marked as a call, a method, a class, a value or a link.
fn public(path: &str, source: &str) -> String {
    let public = surveyed(path, source).definitions.into_iter().filter(|found| found.is_public);
    let mark = |role| match role {
        Role::Function => "()",
        Role::Method => "#",
        Role::Constructor => "{}",
        Role::Constant => "=",
        Role::Link => "@",
    };
    let mut names: Vec<_> = public.map(|found| found.name + mark(found.role)).collect();
    names.sort();
    names.join(" ")
}

#[test]
fn a_function_has_its_exported_name_however_it_is_exported() {
    for source in [
        "export function fee() {} function own() {}",
        "export const fee = () => 1, _own = () => 2;",
        "const own = memoize(() => 1); export { own as fee };",
        "function fee() {} module.exports = { fee };",
        "function own() {} module.exports = Object.freeze({ fee: own });",
        "module.exports = { fee() {} };",
        "exports.fee = function () {};",
        "module.exports.fee = fee; function fee() {}",
        "function fee() {} Object.assign(module.exports, { fee });",
        "(function (root, make) { root.x = make(); })(this, function () { function fee() {} return { fee }; });",
    ] {
        assert_eq!(public("src/money.js", source), "fee()", "{source}");
    }
}

#[test]
fn a_default_export_keeps_its_name_when_it_is_renamed_inside() {
    for source in [
        "export default function () {}",
        "export default function own() {}",
        "export default function cardFee() {}",
        "const own = () => 1; export default own;",
        "const own = () => 1; export { own as default };",
        "function own() {} export = own;",
        "module.exports = function own() {};",
        "exports = module.exports = own; function own() {}",
    ] {
        assert_eq!(public("src/card-fee/index.ts", source), "cardFee()", "{source}");
    }
}

#[test]
fn members_are_public_only_where_callers_may_use_them() {
    let class = "export class Till { static open() {} get sum() {} add = () => {}; #a() {} _b() {}
        private c() {} /** @internal */ d() {} } class Own { add() {} }";
    assert_eq!(public("a.ts", class), "Till.add# Till.open() Till.sum# Till{}");
    let older = "function Till() {} Till.prototype.add = function () {}; exports.Till = Till;";
    assert_eq!(public("a.js", older), "Till.add# Till{}");
    assert_eq!(public("a.js", "export { a as b } from './c'; export const N = 1;"), "N= b@");
}

#[test]
fn types_and_layout_are_no_change() {
    let digest = |source| surveyed("a.ts", source).definitions[0].code.digest;
    let plain = digest("function f(a) { return g('x', [a]) }");
    assert_eq!(plain, digest("function f<T>(a: T): string {\n  return g<T>(\"x\", [a,],);\n}"));
    assert_ne!(plain, digest("function f(a) { return g('x', [a,,]) }"));
}

#[test]
fn untyped_parameters_take_their_shape_from_comments_and_use() {
    let source = "/** @param {string[]} [names] */ function f(names, done, options) {
        done(options.width); }";
    let parameters = surveyed("a.js", source).definitions.remove(0).parameters;
    assert!(matches!(&parameters[0].shape, Shape::Seq { of, .. } if **of == Shape::Text));
    assert!(parameters[0].is_optional);
    assert!(matches!(parameters[1].shape, Shape::Callback { .. }));
    assert!(matches!(&parameters[2].shape, Shape::Keyed { fields, .. } if fields[0].0 == "width"));
}
