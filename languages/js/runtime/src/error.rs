//! Throwing and catching, and the errors that the VM creates.

use std::fmt::{Display, Write};

use crate::blueprint::Intrinsic;
use crate::cx::Cx;
use crate::handle::{Unpacked, Value};
use crate::key::Name;
use crate::object::{Attributes, Class, Object};
use crate::raw::Raw;
use crate::string::MAX_STRING_LENGTH;

/// How many frames a stack trace shows.
const MAX_TRACE_FRAMES: usize = 10;
/// How much of a string a message quotes.
const MAX_QUOTED_LENGTH: usize = 80;

/// Says that an exception is on its way. [`Cx::catch`] gives its value.
#[derive(Debug)]
#[must_use = "an exception must be returned or caught"]
pub struct Thrown(pub(crate) ());

/// The result of something that can throw.
pub type Result<T> = std::result::Result<T, Thrown>;

/// A value, or an exception.
pub type Completion<'s> = Result<Value<'s>>;

/// Why a script was ended without running its `catch` and `finally` blocks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Termination {
    /// An [`Interrupter`](crate::Interrupter) asked for it.
    Interrupted,
    /// It kept allocating after the error that told it that the heap was full.
    OutOfMemory,
}

/// A type of error.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "these are the errors of the language")]
pub enum ErrorKind {
    Error,
    Range,
    Reference,
    Syntax,
    Type,
    Uri,
}

impl<'s> Cx<'s> {
    /// Throws a value.
    pub fn throw<'v>(&self, value: impl Into<Value<'v>>) -> Thrown {
        self.vm.exception.set(value.into().raw());
        Thrown(())
    }

    /// The value of an exception. A [`Termination`] cannot be caught, and stays an error.
    pub fn catch(&self, thrown: Thrown) -> Completion<'s> {
        if self.termination().is_some() {
            Err(thrown)
        } else {
            Ok(self.root(self.vm.exception.take()))
        }
    }

    /// Why the script is being ended, if it is.
    pub fn termination(&self) -> Option<Termination> {
        self.vm.termination.get()
    }

    pub(crate) fn terminate(&self, reason: Termination) -> Thrown {
        self.vm.termination.set(Some(reason));
        self.vm.unsettle();
        Thrown(())
    }

    /// A new error, with the current stack.
    pub fn error(&self, kind: ErrorKind, message: impl Display) -> Object<'s> {
        let prototype = match kind {
            ErrorKind::Error => Intrinsic::ErrorPrototype,
            ErrorKind::Range => Intrinsic::RangeErrorPrototype,
            ErrorKind::Reference => Intrinsic::ReferenceErrorPrototype,
            ErrorKind::Syntax => Intrinsic::SyntaxErrorPrototype,
            ErrorKind::Type => Intrinsic::TypeErrorPrototype,
            ErrorKind::Uri => Intrinsic::UriErrorPrototype,
        };
        let error = self.instance(Class::Error, self.intrinsic(prototype));
        error.insert(
            self,
            Name::Message,
            self.clipped_string(&message.to_string()),
            Attributes::HIDDEN,
        );
        self.capture_stack(error, None);
        error
    }

    fn clipped_string(&self, text: &str) -> crate::string::Str<'s> {
        self.string(&text[..text.floor_char_boundary(MAX_STRING_LENGTH)])
    }

    /// Throws a new error.
    #[cold]
    pub fn throw_error(&self, kind: ErrorKind, message: impl Display) -> Thrown {
        self.throw(self.error(kind, &message as &dyn Display))
    }

    /// Throws a new `TypeError`.
    #[cold]
    pub fn type_error(&self, message: impl Display) -> Thrown {
        self.throw_error(ErrorKind::Type, &message as &dyn Display)
    }

    /// Throws a new `RangeError`.
    #[cold]
    pub fn range_error(&self, message: impl Display) -> Thrown {
        self.throw_error(ErrorKind::Range, &message as &dyn Display)
    }

    /// Throws a `TypeError` that says what a value is not, such as "a function".
    #[cold]
    pub fn expected<'v>(&self, what: &str, value: impl Into<Value<'v>>) -> Thrown {
        self.type_error(format_args!("{} is not {what}", self.describe(value)))
    }

    #[cold]
    pub(crate) fn stack_overflow(&self) -> Thrown {
        self.range_error("Maximum call stack size exceeded")
    }

    #[cold]
    pub(crate) fn uninitialized(&self, name: &str) -> Thrown {
        let message = match name {
            "this" => "'this' cannot be used before the super constructor is called".to_owned(),
            name => format!("Cannot access '{name}' before it is initialized"),
        };
        self.throw_error(ErrorKind::Reference, message)
    }

    /// Gives an error its `stack`. If `above` is running, it and the frames over it are left out.
    pub fn capture_stack(&self, error: Object<'_>, above: Option<Value<'_>>) {
        let mut text = self.summarize(error);
        let above = above.and_then(|above| above.raw().callable_code());
        let skipped = above.and_then(|above| self.vm.running().position(|it| it.code == above));
        let frames = self.vm.running().skip(skipped.map_or(0, |index| index + 1));
        for (frame, (source, position)) in frames
            .filter_map(|frame| Some((frame, frame.source_position()?)))
            .take(MAX_TRACE_FRAMES)
        {
            let location = source.locate(position);
            let place = format_args!("{}:{}:{}", source.name(), location.line, location.column);
            let name = self.display(self.root(frame.code.name.get()));
            // Writing to a string cannot fail.
            let _ = if name.is_empty() {
                write!(text, "\n    at {place}")
            } else {
                write!(text, "\n    at {name} ({place})")
            };
        }
        error.insert(self, Name::Stack, self.clipped_string(&text), Attributes::HIDDEN);
    }

    /// An error's name and message, as far as they can be read without running JavaScript.
    pub fn summarize(&self, error: Object<'_>) -> String {
        let text =
            |name| error.peek(self, name).and_then(Value::as_string).map(|text| text.to_rust(self));
        let name = text(Name::Name).unwrap_or_else(|| "Error".to_owned());
        match text(Name::Message) {
            Some(message) if !message.is_empty() => format!("{name}: {message}"),
            _ => name,
        }
    }

    /// A value as text, without running JavaScript. A string stands for itself.
    pub fn display<'v>(&self, value: impl Into<Value<'v>>) -> String {
        let value = value.into();
        match value.unpack() {
            Unpacked::Undefined => "undefined".to_owned(),
            Unpacked::Null => "null".to_owned(),
            Unpacked::Boolean(value) => value.to_string(),
            Unpacked::Number(value) => self.number_to_string(value).to_rust(self),
            Unpacked::String(text) => text.to_rust(self),
            Unpacked::Symbol(symbol) => symbol.describe(self),
            Unpacked::BigInt(integer) => format!("{}n", integer.value()),
            Unpacked::Object(_) if value.is_callable() => "the function".to_owned(),
            Unpacked::Object(_) => "the object".to_owned(),
        }
    }

    /// A value for a message: like [`Self::display`], but a string is quoted and kept short.
    pub fn describe<'v>(&self, value: impl Into<Value<'v>>) -> String {
        let value = value.into();
        match value.as_string().map(|text| text.chars(self)) {
            Some(chars) => {
                format!("{:?}", chars.slice(..chars.len().min(MAX_QUOTED_LENGTH)).to_rust())
            }
            None => self.display(value),
        }
    }
}

impl Raw {
    /// The result of an operation that reports a throw by status.
    #[inline(always)]
    pub fn checked(self) -> Result<Raw> {
        if self == Raw::THROWN { Err(Thrown(())) } else { Ok(self) }
    }
}
