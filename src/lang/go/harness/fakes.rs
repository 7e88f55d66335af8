//! Makes the tests' fakes and mocks tell the kit what they are called with.

use super::shapes::slots;
use crate::change::Node;
use crate::change::splice::Splice;
use crate::compare::inside::is_told;

/// Whether a file that is no test holds fakes, as those that mockgen and mockery write do.
pub fn holds_fakes(path: &str) -> bool {
    let mut words = path.split(['/', '_', '.']);
    words.any(|word| ["mock", "mocks", "fake", "fakes", "testutil"].contains(&word))
}

/// A method's name, or that of the field or variable that a function is given to.
fn name_of<'t>(function: Node<'t>) -> Option<&'t str> {
    let holder = function.ancestors().nth(1);
    match function.kind() {
        "method_declaration" => Some(function.text_of("name")),
        "func_literal" if holder?.kind() == "keyed_element" => holder?.first().map(Node::text),
        "func_literal" => holder?.field("left")?.text().rsplit('.').next(),
        _ => None,
    }
}

pub fn tell(function: Node) -> Option<Vec<Splice>> {
    let name = name_of(function)?;
    let parameters = slots(function.field("parameters"));
    let is_of_the_test = parameters
        .iter()
        .any(|it| ["*testing.T", "http.ResponseWriter", "http.Handler"].contains(&it.kind.text()));
    let body = function.field("body").filter(|_| is_told(name) && !is_of_the_test)?;
    let (mut edits, mut arguments) = (Vec::new(), vec![format!("{name:?}")]);
    for (at, parameter) in parameters.iter().enumerate() {
        let given = format!("invigil{at}");
        match parameter.name {
            Some(own) if own.text() != "_" => {
                arguments.push(own.text().into());
                continue;
            }
            Some(blank) => edits.push(Splice::replace(blank.span(), &*given)),
            None => {
                edits.push(Splice::insert(parameter.declaration.span().start, given.clone() + " "))
            }
        }
        arguments.push(given);
    }
    let call = format!("invigilInside.Told({});", arguments.join(", "));
    edits.push(Splice::insert(body.span().start + 1, call));
    Some(edits)
}
