//! Explanations as one page that needs no other file. `maud` escapes all that it is given.

mod code;
mod graph;

use std::io::{self, Write};

use maud::{DOCTYPE, Markup, PreEscaped, html};
use surmise_ir::Declarations;

use crate::{Compiler, Explanation};

impl Compiler {
    /// Writes a page that shows, for each function, the IR after each pass, the control-flow graph,
    /// the inliner's remarks, live ranges and the machine code. A click on a value or a block marks
    /// it everywhere.
    ///
    /// # Errors
    /// If writing fails.
    pub fn write_html(
        &self,
        declarations: &Declarations,
        functions: &[Explanation],
        mut output: impl Write,
    ) -> io::Result<()> {
        let target = self.options().target;
        let sections = functions.iter().enumerate().map(|(index, function)| {
            let lines = crate::listing::lines(target, declarations, &function.code)?;
            Ok(section(declarations, function, code::table(target, function, &lines), index == 0))
        });
        let page = html! {
            (DOCTYPE)
            html lang="en" {
                head {
                    meta charset="utf-8";
                    title { "Surmise: code for " (target) }
                    style { (PreEscaped(include_str!("page.css"))) }
                }
                body {
                    h1 { "Code for " (target) }
                    p { "Click a value or a block to follow it." }
                    @for section in sections.collect::<io::Result<Vec<_>>>()? { (section) }
                    script { (PreEscaped(include_str!("page.js"))) }
                }
            }
        };
        output.write_all(page.into_string().as_bytes())
    }
}

fn section(
    declarations: &Declarations,
    Explanation { stages, function, remarks, code, trace }: &Explanation,
    table: Markup,
    is_open: bool,
) -> Markup {
    html! {
        details open[is_open] {
            summary {
                b { (declarations.symbol_name(code.symbol)) } " " (code.code.len()) " bytes"
            }
            @if !remarks.is_empty() {
                ul.remarks { @for remark in remarks { li { (remark.display(declarations)) } } }
            }
            .row {
                @for (pass, text) in stages { section { h2 { (pass) } pre.ir { (text) } } }
            }
            .row {
                section { h2 { "control flow" } (graph::picture(function, trace)) }
                section { h2 { "live ranges and code" } (table) }
            }
        }
    }
}
