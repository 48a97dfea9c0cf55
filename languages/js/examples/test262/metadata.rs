//! What the front matter of a test says.

/// Features of the suite that are newer than ES2023, or that the engine leaves out.
const EXCLUDED_FEATURES: &str = include_str!("excluded-features.txt");

pub struct Metadata<'a>(&'a str);

impl<'a> Metadata<'a> {
    pub fn of(source: &'a str) -> Metadata<'a> {
        Metadata(
            source
                .split_once("/*---")
                .and_then(|(_, rest)| rest.split_once("---*/"))
                .map_or("", |(inside, _)| inside),
        )
    }

    /// The words under a key: those on its line and on the indented lines after it.
    pub fn list(&self, key: &str) -> Vec<&'a str> {
        let mut lines = self
            .0
            .split(['\n', '\r'])
            .skip_while(|line| !line.strip_prefix(key).is_some_and(|rest| rest.starts_with(':')));
        let first = lines.next().map(|line| &line[key.len() + 1..]);
        let lines = first
            .into_iter()
            .chain(lines.take_while(|line| line.starts_with(' ') || line.is_empty()));
        lines
            .flat_map(|line| line.split([' ', ',', '[', ']']))
            .filter(|word| !matches!(*word, "" | "-"))
            .collect()
    }

    pub fn has_flag(&self, flag: &str) -> bool {
        self.list("flags").contains(&flag)
    }

    /// The phase and the type of the error that a negative test must raise.
    pub fn expected_error(&self) -> Option<(&'a str, &'a str)> {
        let words = self.list("negative");
        let after = |key| words.iter().skip_while(|&&word| word != key).nth(1).copied();
        after("phase:").zip(after("type:"))
    }

    pub fn is_excluded(&self) -> bool {
        self.list("features")
            .iter()
            .any(|feature| EXCLUDED_FEATURES.lines().any(|line| line == *feature))
    }
}
