//! Compiled patterns, which `regress` matches until they are hot enough for machine code.

use std::cell::{Cell, OnceCell, RefCell};
use std::ops::Range;
use std::rc::Rc;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use surmise::Compiler;
use surmise_js_bytecode::native_stack;
use surmise_js_regexp::{Matcher, Scratch};
use surmise_js_runtime::Persistent;
use surmise_js_runtime::tier::Tiering;

use super::super::prelude::*;

/// The flags, in the order of the `flags` property, with the name of each one's property.
pub const FLAGS: [(u8, &str); 7] = [
    (b'd', "hasIndices"),
    (b'g', "global"),
    (b'i', "ignoreCase"),
    (b'm', "multiline"),
    (b's', "dotAll"),
    (b'u', "unicode"),
    (b'y', "sticky"),
];

/// How deeply groups may nest. The compiler and the matcher recurse over them.
const MAX_GROUP_DEPTH: usize = 200;
/// Compiling takes time that is quadratic in the number of alternatives.
const MAX_ALTERNATIVES: usize = 20_000;
const MAX_PATTERN_LENGTH: usize = 1 << 20;
const MAX_CACHED_PROGRAMS: usize = 256;
/// A pattern is compiled once it has gone over this many characters for each of its own and twenty
/// more, which is how compiling it takes time.
const HOT_CHARACTERS: usize = 600;
/// What starting a match counts as, in characters.
const CHARACTERS_PER_MATCH: usize = 20;

/// The range of a match, then that of each group that took part.
pub type Captures = SmallVec<[Option<Range<usize>>; 6]>;

pub struct Program {
    flags: Vec<u8>,
    pattern: Vec<u32>,
    /// Finds the first match from a position on.
    searcher: regress::Regex,
    /// The pattern or else an empty group. It always matches where it starts, and so never searches.
    anchored: OnceCell<Option<regress::Regex>>,
    /// How much `regress` has done for it, in characters.
    work: Cell<usize>,
    /// Its machine code, if it can have any.
    matcher: OnceCell<Option<Matcher>>,
    matching: Rc<Matching>,
    /// Whether every match starts at the start of the subject.
    is_anchored: bool,
    /// Whether it has an escape like `\1` that one more group could turn into a back reference.
    has_octal_escape: bool,
    /// The names of the groups, each with its number.
    pub names: Vec<(String, usize)>,
}

type PatternAndFlags = (Vec<u32>, Vec<u8>);

/// What the regular expressions of one machine share.
#[derive(Default)]
pub struct Shared {
    programs: RefCell<FxHashMap<PatternAndFlags, Rc<Program>>>,
    pub matching: Rc<Matching>,
}

/// What their matches share.
#[derive(Default)]
pub struct Matching {
    compiler: OnceCell<Compiler>,
    scratch: Scratch,
    /// The last subject that was Latin-1 but not ASCII, with its code units.
    widened: RefCell<Option<(Persistent, Vec<u16>)>>,
    /// The last successful match, for `RegExp.$1` and its relatives.
    pub last_subject: OnceCell<Persistent>,
    pub last_captures: RefCell<Captures>,
}

static SHARED: Blueprint = Blueprint::object("regular expressions", &[]).of_class(Class::Host);

pub fn shared(cx: &Cx<'_>) -> Rc<Shared> {
    super::super::state(cx, &SHARED)
}

/// What a scan of a pattern's brackets finds.
#[derive(Default)]
struct Outline {
    depth: usize,
    alternatives: usize,
    has_outer_alternative: bool,
    /// For each capturing group, whether it has a name.
    groups: Vec<bool>,
    /// The largest number after a backslash.
    largest_escape: u32,
}

impl Outline {
    fn of(pattern: &[u32]) -> Outline {
        let at = |index: usize| {
            pattern.get(index).and_then(|&code| char::from_u32(code)).unwrap_or('\0')
        };
        let (mut outline, mut depth, mut in_class, mut index) =
            (Outline::default(), 0usize, false, 0);
        while index < pattern.len() {
            match at(index) {
                '\\' => {
                    index += 1;
                    let digits = (index..).map_while(|index| at(index).to_digit(10)).take(9);
                    let number = digits.fold(0, |number, digit| number * 10 + digit);
                    outline.largest_escape = outline.largest_escape.max(number);
                }
                '[' | ']' => in_class = at(index) == '[',
                _ if in_class => {}
                '(' => {
                    depth += 1;
                    outline.depth = outline.depth.max(depth);
                    let is_named = (at(index + 1), at(index + 2)) == ('?', '<')
                        && !matches!(at(index + 3), '=' | '!');
                    outline.groups.extend((is_named || at(index + 1) != '?').then_some(is_named));
                }
                ')' => depth = depth.saturating_sub(1),
                '|' => {
                    outline.alternatives += 1;
                    outline.has_outer_alternative |= depth == 0;
                }
                _ => {}
            }
            index += 1;
        }
        outline
    }
}

/// Compiles a pattern, on a stack that is large enough for it.
fn build(pattern: &[u32], flags: &[u8]) -> std::result::Result<regress::Regex, String> {
    let outline = Outline::of(pattern);
    let stack = (64 << 10) + outline.depth * (16 << 10) + outline.alternatives * 1024;
    let options = regress::Flags::new(flags.iter().map(|&flag| flag.into()));
    native_stack::with_room(stack, stack, || {
        regress::Regex::from_unicode(pattern.iter().copied(), options)
    })
    .map_err(|error| error.to_string())
}

/// The pattern in a group, with an empty capturing group as its alternative.
fn or_empty(pattern: &[u32]) -> Vec<u32> {
    "(?:"
        .chars()
        .map(u32::from)
        .chain(pattern.iter().copied())
        .chain(")|()".chars().map(u32::from))
        .collect()
}

impl Program {
    pub fn compile(cx: &Cx<'_>, source: Str<'_>, flags: Str<'_>) -> Result<Rc<Program>> {
        let fail = |why: &str| {
            cx.throw_error(
                ErrorKind::Syntax,
                format_args!("Invalid regular expression {}: {why}", cx.describe(source)),
            )
        };
        let known: Vec<u8> = FLAGS
            .iter()
            .map(|&(flag, _)| flag)
            .filter(|&flag| super::has_flag(cx, flags, flag))
            .collect();
        if known.len() != flags.len() {
            return Err(fail("its flags are unknown or repeated"));
        } else if source.len() > MAX_PATTERN_LENGTH {
            return Err(fail("it is too long"));
        }
        let pattern: Vec<u32> = match known.contains(&b'u') {
            true => {
                source.chars(cx).decode().map(|it| it.map_or_else(u32::from, u32::from)).collect()
            }
            false => source.chars(cx).units().map(u32::from).collect(),
        };
        let (shared, key) = (shared(cx), (pattern, known));
        let mut programs = shared.programs.borrow_mut();
        if let Some(program) = programs.get(&key) {
            return Ok(Rc::clone(program));
        } else if programs.len() == MAX_CACHED_PROGRAMS {
            programs.clear();
        }
        let program =
            Rc::new(Program::new(key.0.clone(), key.1.clone(), &shared).map_err(|why| fail(&why))?);
        programs.insert(key, Rc::clone(&program));
        Ok(program)
    }

    fn new(
        pattern: Vec<u32>,
        flags: Vec<u8>,
        shared: &Shared,
    ) -> std::result::Result<Program, String> {
        let outline = Outline::of(&pattern);
        if outline.depth > MAX_GROUP_DEPTH {
            return Err("it is nested too deeply".into());
        } else if outline.alternatives > MAX_ALTERNATIVES {
            return Err("it has too many alternatives".into());
        }
        let is_anchored = pattern.first() == Some(&'^'.into())
            && !outline.has_outer_alternative
            && !flags.contains(&b'm');
        let mut program = Program {
            searcher: build(&pattern, &flags)?,
            anchored: OnceCell::new(),
            work: Cell::new(0),
            matcher: OnceCell::new(),
            matching: Rc::clone(&shared.matching),
            is_anchored,
            has_octal_escape: outline.largest_escape as usize > outline.groups.len(),
            names: Vec::new(),
            flags,
            pattern,
        };
        if outline.groups.contains(&true) {
            // Only a match can tell the names, and the anchored form matches anything.
            let sample = program.anchored().and_then(|regex| regex.find_ascii(""));
            let numbers: Vec<usize> = (1..)
                .zip(&outline.groups)
                .filter(|(_, is_named)| **is_named)
                .map(|(number, _)| number)
                .collect();
            program.names = sample
                .iter()
                .flat_map(|it| it.named_groups())
                .map(|(name, _)| name.to_owned())
                .zip(numbers.iter().copied())
                .collect();
            if program.names.len() != numbers.len() {
                return Err("two groups have the same name".into());
            }
        }
        Ok(program)
    }

    #[inline]
    pub fn has(&self, flag: u8) -> bool {
        self.flags.contains(&flag)
    }

    fn anchored(&self) -> Option<&regress::Regex> {
        self.anchored.get_or_init(|| build(&or_empty(&self.pattern), &self.flags).ok()).as_ref()
    }

    /// The match at `start` or, unless it must be sticky, the first one after that.
    pub fn find(
        &self,
        cx: &Cx<'_>,
        subject: Str<'_>,
        start: usize,
        is_sticky: bool,
    ) -> Option<Captures> {
        let compiled = match (subject.chars(cx), self.matcher(cx)) {
            (Chars::Latin1(text), Some(matcher)) => {
                matcher.find(&self.matching.scratch, text, start, is_sticky).ok()
            }
            _ => None,
        };
        let captures = compiled.unwrap_or_else(|| {
            let found = self.interpret(cx, subject, start, is_sticky);
            let unmatched = if is_sticky || self.is_anchored { start } else { subject.len() };
            let end = found.as_ref().map_or(unmatched, |it| super::whole(it).end);
            self.work.update(|work| {
                work.saturating_add(CHARACTERS_PER_MATCH + end.saturating_sub(start))
            });
            found
        })?;
        self.matching.last_subject.get_or_init(|| cx.persist(())).set(cx, subject);
        self.matching.last_captures.borrow_mut().clone_from(&captures);
        Some(captures)
    }

    #[inline]
    fn matcher(&self, cx: &Cx<'_>) -> Option<&Matcher> {
        let is_hot = match cx.tiering() {
            Tiering::Interpret => false,
            Tiering::Auto => self.work.get() / HOT_CHARACTERS > self.pattern.len() + 20,
            Tiering::Eager => true,
        };
        let compile = || {
            let pattern: String =
                self.pattern.iter().map(|&it| char::from_u32(it)).collect::<Option<_>>()?;
            let flags: String = self.flags.iter().map(|&flag| char::from(flag)).collect();
            let compiler =
                self.matching.compiler.get_or_init(|| Compiler::new(surmise::Options::default()));
            native_stack::with_room(4 << 20, 8 << 20, || Matcher::new(compiler, &pattern, &flags))
        };
        // The compiler's parser reads `\400` as one character.
        (is_hot && !self.has_octal_escape).then(|| self.matcher.get_or_init(compile).as_ref())?
    }

    fn interpret(
        &self,
        cx: &Cx<'_>,
        subject: Str<'_>,
        start: usize,
        is_sticky: bool,
    ) -> Option<Captures> {
        let stays = (is_sticky || self.is_anchored) && !self.has_octal_escape;
        let anchored = stays.then(|| self.anchored()).flatten();
        let found = self.run(cx, anchored.unwrap_or(&self.searcher), subject, start)?;
        let mut captures = found.captures;
        if anchored.is_some() && captures.pop()?.is_some() || is_sticky && found.range.start > start
        {
            return None;
        }
        Some([Some(found.range)].into_iter().chain(captures).collect())
    }

    fn run(
        &self,
        cx: &Cx<'_>,
        regex: &regress::Regex,
        subject: Str<'_>,
        start: usize,
    ) -> Option<regress::Match> {
        if start > subject.len() {
            return None;
        } else if let Some(text) = subject.as_ascii(cx) {
            return regex.find_from_ascii(text, start).next();
        }
        let on_units = |units: &[u16]| {
            if !self.has(b'u') {
                return regex.find_from_ucs2(units, start).next();
            }
            let is_inside_pair = start != 0
                && Chars::Utf16(units).code_point(start - 1).is_some_and(|(_, length)| length == 2);
            regex.find_from_utf16(units, start - usize::from(is_inside_pair)).next()
        };
        if let Chars::Utf16(units) = subject.chars(cx) {
            return on_units(units);
        }
        let mut widened = self.matching.widened.borrow_mut();
        widened.take_if(|(known, _)| !known.get(cx).is_identical(cx, subject));
        on_units(
            &widened
                .get_or_insert_with(|| (cx.persist(subject), subject.chars(cx).units().collect()))
                .1,
        )
    }
}
