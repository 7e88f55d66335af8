//! A page that is one file, with no script and nothing to fetch. Maud escapes all that goes in.

use maud::{DOCTYPE, Markup, PreEscaped, html};

/// `style` adds to the colours and the type that all pages share.
pub fn whole(title: &str, style: &'static str, body: Markup) -> String {
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'";
                title { (title) }
                style { (PreEscaped(include_str!("style.css"))) (PreEscaped(style)) }
            }
            body { (body) }
        }
    };
    page.into_string()
}
