//! Which of the tests' own functions stand in for something that a request tells, such as a mailer.
//!
//! A harness makes each report its arguments, which are then compared like a write to memory.

/// How often a fake is asked for an answer, or what is logged, is the code's own business. So are
/// the pieces in which a stream is written.
const UNTOLD: [&str; 34] = [
    "can", "check", "close", "count", "debug", "error", "exists", "fetch", "find", "flush", "get",
    "has", "header", "info", "is", "len", "list", "load", "log", "lookup", "next", "now", "print",
    "query", "read", "search", "select", "serve", "string", "to", "trace", "use", "warn", "write",
];

/// Whether a function of the tests with this name is told something. Its first word decides.
pub fn is_told(name: &str) -> bool {
    let name = name.trim_start_matches(['_', '#']);
    let ends_a_word = |(_, letter): &(usize, char)| !letter.is_lowercase();
    let end = name.char_indices().skip(1).find(ends_a_word).map_or(name.len(), |(at, _)| at);
    let word = name[..end].to_lowercase();
    // Go's `Errorf` and `Println` are `Error` and `Print`.
    let forms = [Some(&*word), word.strip_suffix('f'), word.strip_suffix("ln")];
    !word.is_empty() && !forms.iter().flatten().any(|form| UNTOLD.contains(form))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_is_known_by_its_whole_first_word() {
        for name in ["send", "SendMail", "issue", "login", "cancel", "topUp", "émettre"] {
            assert!(is_told(name), "{name}");
        }
        for name in ["", "get", "GetByID", "_findOne", "is_open", "Errorf", "Println", "toJSON"] {
            assert!(!is_told(name), "{name}");
        }
    }
}
