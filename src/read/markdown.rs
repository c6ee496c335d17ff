//! Finds the code in a file that may have been pasted from Markdown.

use std::ops::Range;

use super::lex;
use crate::space::is_space;

/// What a reader is looking for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Language {
    /// LLVM IR or MIR.
    Dump,
    Rules,
    Assembly,
}

/// The labels of fences, each with the language that it stands for if satsel reads that. A fence
/// with any other label is read, because passing over it could lose code.
const LABELS: [(Option<Language>, &str); 4] = [
    (Some(Language::Dump), "llvm llvm-ir llvmir ll mir"),
    (Some(Language::Rules), "lisp scheme clojure"),
    (Some(Language::Assembly), "asm s gas armasm nasm assembly"),
    (
        None,
        "c h cc cpp c++ cxx cuda cu hip opencl objc swift rust rs go zig python py mlir tablegen \
            td cmake make sh bash zsh diff patch json toml html js",
    ),
];

/// Some text between two fence lines, or between one and an end of the file.
pub struct Section {
    pub span: Range<usize>,
    /// Whether a pair of fences encloses it.
    pub is_fenced: bool,
}

/// The sections of `text`, without those that are fenced as another language. A fence that is never
/// closed is no fence, and its line stays in its section.
pub fn sections(text: &str, language: Language) -> Vec<Section> {
    let (mut sections, mut start) = (Vec::new(), 0);
    let mut opening: Option<(Range<usize>, &str, &str)> = None;
    for span in lex::lines(text, 0..text.len()) {
        let Some((mark, label)) = fence(&text[span.clone()]) else { continue };
        match opening.take() {
            Some((first, own, label_of_first)) if label.is_empty() && mark.starts_with(own) => {
                sections.push(Section { span: start..first.start, is_fenced: false });
                if is_readable(label_of_first, language) {
                    sections.push(Section { span: first.end..span.start, is_fenced: true });
                }
                start = span.end;
            }
            // A longer fence quotes shorter ones. Before a labelled one, a bare fence was a stray.
            Some(outer) if !mark.starts_with(outer.1) => opening = Some(outer),
            _ => opening = Some((span, mark, label)),
        }
    }
    sections.push(Section { span: start..text.len(), is_fenced: false });
    sections
}

/// The fenced code of `text`, or all of it if none is fenced. Other lines are left blank, so that
/// each keeps its number.
pub fn unfenced(text: &str, language: Language) -> String {
    let mut sections = sections(text, language);
    if sections.iter().any(|section| section.is_fenced) {
        sections.retain(|section| section.is_fenced);
    }
    let lines = sections.into_iter().flat_map(|section| lex::lines(text, section.span));
    keeping(text, lines.filter(|line| fence(&text[line.clone()]).is_none()))
}

/// The parts of `text` that are `kept`, which come in order, each on its own line of the file.
pub fn keeping(text: &str, kept: impl IntoIterator<Item = Range<usize>>) -> String {
    let (mut result, mut end) = (String::with_capacity(text.len()), 0);
    for span in kept {
        result.extend(text[end..span.start].matches('\n'));
        result.push_str(&text[span.clone()]);
        end = span.end;
    }
    result
}

/// The backticks or tildes of a fence line, and the first word of its label.
pub fn fence(line: &str) -> Option<(&str, &str)> {
    let line = line.trim_start_matches(is_space);
    let mark = line.chars().next().filter(|c| matches!(c, '`' | '~'))?;
    let label = line.trim_start_matches(mark);
    let marks = &line[..line.len() - label.len()];
    let mut words = label.split(|c| is_space(c) || c == ',').filter(|word| !word.is_empty());
    (marks.len() >= 3 && !label.contains(mark)).then(|| (marks, words.next().unwrap_or_default()))
}

fn is_readable(label: &str, language: Language) -> bool {
    let has_label = |labels: &str| labels.split(' ').any(|each| each.eq_ignore_ascii_case(label));
    let known = LABELS.iter().find(|(_, labels)| !label.is_empty() && has_label(labels));
    known.is_none_or(|(own, _)| *own == Some(language))
}
