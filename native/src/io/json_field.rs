//! Extracts the string at a dotted path, such as `messages.0.content`, from a JSON record.
//!
//! A streaming pass builds nothing but that string. If it fails, the record is parsed again in
//! full, to accept `NaN` or to explain the error.

use std::collections::BTreeMap;
use std::fmt;

use serde::de::{DeserializeSeed, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_json::value::RawValue;

const MAX_LISTED_FIELDS: usize = 12;
/// `reparse` takes several times a record's size in memory, so a larger record skips it.
const MAX_REPARSE_BYTES: usize = 16 << 20;

/// Appends the field to `text`, converting its line ends to LF if asked, or returns why it cannot.
pub fn extract(json: &str, path: &str, crlf_to_lf: bool, text: &mut Vec<u8>) -> Result<(), String> {
    let start = text.len();
    let mut parser = serde_json::Deserializer::from_str(json);
    let found = Field { path: Some(path), text, start, crlf_to_lf }.deserialize(&mut parser);
    if matches!(found, Ok(true)) && parser.end().is_ok() {
        return Ok(());
    }
    text.truncate(start);
    if json.len() > MAX_REPARSE_BYTES {
        return Err(format!("not one JSON record with text in the field \"{path}\""));
    }
    append(&reparse(json, path)?, crlf_to_lf, text);
    Ok(())
}

fn append(field: &str, crlf_to_lf: bool, text: &mut Vec<u8>) {
    if crlf_to_lf && field.contains('\r') {
        text.extend(field.replace("\r\n", "\n").replace('\r', "\n").as_bytes());
    } else {
        text.extend(field.as_bytes());
    }
}

/// Follows `key`, which may hold dots, along `path`. Gives None if it does not match, `Some(None)`
/// if the path ends there, and otherwise the rest of the path.
fn descend<'a>(path: &'a str, key: &str) -> Option<Option<&'a str>> {
    match path.strip_prefix(key)? {
        "" => Some(None),
        rest => rest.strip_prefix('.').map(Some),
    }
}

/// Appends the string at `path` to `text`, building nothing else, and tells if it was there.
struct Field<'a> {
    path: Option<&'a str>,
    text: &'a mut Vec<u8>,
    start: usize,
    crlf_to_lf: bool,
}

impl Field<'_> {
    fn below<'b>(&'b mut self, path: Option<&'b str>) -> Field<'b> {
        Field { path, text: self.text, start: self.start, crlf_to_lf: self.crlf_to_lf }
    }
}

impl<'de> DeserializeSeed<'de> for Field<'_> {
    type Value = bool;

    fn deserialize<D: Deserializer<'de>>(self, parser: D) -> Result<bool, D::Error> {
        parser.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Field<'_> {
    type Value = bool;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("text")
    }

    fn visit_str<E>(self, text: &str) -> Result<bool, E> {
        // Of two equal keys the last counts, as in Python and jq.
        self.text.truncate(self.start);
        append(text, self.crlf_to_lf, self.text);
        Ok(self.path.is_none())
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<bool, A::Error> {
        let mut found = false;
        while let Some(step) = map.next_key_seed(Key(self.path))? {
            match step {
                Some(rest) => found = map.next_value_seed(self.below(rest))?,
                None => drop(map.next_value::<IgnoredAny>()?),
            }
        }
        Ok(found)
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut items: A) -> Result<bool, A::Error> {
        let mut found = false;
        for index in 0usize.. {
            let item = match self.path.and_then(|path| descend(path, &index.to_string())) {
                Some(rest) => items.next_element_seed(self.below(rest))?,
                None => items.next_element::<IgnoredAny>()?.map(|_| found),
            };
            let Some(now_found) = item else { break };
            found = now_found;
        }
        Ok(found)
    }
}

/// Takes one step along a path, without copying the key.
struct Key<'a>(Option<&'a str>);

impl<'de, 'a> DeserializeSeed<'de> for Key<'a> {
    type Value = Option<Option<&'a str>>;

    fn deserialize<D: Deserializer<'de>>(self, parser: D) -> Result<Self::Value, D::Error> {
        parser.deserialize_str(self)
    }
}

impl<'a> Visitor<'_> for Key<'a> {
    type Value = Option<Option<&'a str>>;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a key")
    }

    fn visit_str<E>(self, key: &str) -> Result<Self::Value, E> {
        Ok(self.0.and_then(|path| descend(path, key)))
    }
}

/// The slow path, for unusual and bad records: finds the text, or explains why there is none.
fn reparse(json: &str, path: &str) -> Result<String, String> {
    if json.trim_start().starts_with('[') && !path.starts_with(|first: char| first.is_numeric()) {
        let advice = "one object on each line is needed (jq -c '.[]' makes those)";
        return Err(format!("a JSON array, where {advice}"));
    }
    if json.contains("}\r{") {
        return Err("records that end in a lone CR".into());
    }
    let json = with_nulls_for_non_numbers(json);
    let record = serde_json::from_str(&json).map_err(|error| {
        let reason = error.to_string().replace(" at line 1 column", " at column");
        format!("not one JSON record on one line ({reason})")
    })?;
    find(record, path, Some(path))
}

/// Python writes `NaN` and `Infinity`, which JSON lacks.
fn with_nulls_for_non_numbers(json: &str) -> String {
    let (mut repaired, mut rest) = (String::new(), json);
    while !rest.is_empty() {
        let (bare, quoted) = rest.split_at(rest.find('"').unwrap_or(rest.len()));
        let mut escaped = true; // so that the opening quote does not close the string
        let closes = |byte: u8| {
            let closes = byte == b'"' && !escaped;
            escaped = byte == b'\\' && !escaped;
            closes
        };
        let length = quoted.bytes().position(closes).map_or(quoted.len(), |at| at + 1);
        let words = ["-Infinity", "Infinity", "NaN"].into_iter();
        repaired += &words.fold(bare.to_owned(), |bare, word| bare.replace(word, "null"));
        repaired += &quoted[..length];
        rest = &quoted[length..];
    }
    repaired
}

/// The text at `rest`, the remainder of `path`, below `value`.
fn find(value: &RawValue, path: &str, rest: Option<&str>) -> Result<String, String> {
    let Some(rest) = rest else {
        return serde_json::from_str(value.get()).map_err(|_| match value.get().starts_with('"') {
            true => format!("the field \"{path}\" holds half of a character (a lone surrogate)"),
            false => format!("the field \"{path}\" is not text; {}", contents(value, path)),
        });
    };
    let mut deeper = None;
    let (members, items) = (members(value), items(value));
    let numbered = items.iter().enumerate().map(|(index, &item)| (index.to_string(), item));
    for (key, child) in members.into_iter().chain(numbered) {
        match descend(rest, &key).map(|rest| find(child, path, rest)) {
            Some(Ok(text)) => return Ok(text),
            failure => deeper = failure.or(deeper),
        }
    }
    let walked = path[..path.len() - rest.len()].trim_end_matches('.');
    deeper.unwrap_or_else(|| Err(format!("no field \"{path}\"; {}", contents(value, walked))))
}

fn members(value: &RawValue) -> BTreeMap<String, &RawValue> {
    serde_json::from_str(value.get()).unwrap_or_default()
}

fn items(value: &RawValue) -> Vec<&RawValue> {
    serde_json::from_str(value.get()).unwrap_or_default()
}

fn contents(value: &RawValue, path: &str) -> String {
    let name = if path.is_empty() { "the record".into() } else { format!("\"{path}\"") };
    let keys = Vec::from_iter(members(value).into_keys());
    match value.get().as_bytes()[0] {
        b'{' if keys.is_empty() => format!("{name} has no fields"),
        b'{' => {
            let listed = keys.iter().take(MAX_LISTED_FIELDS).map(|key| format!("{key:.60}"));
            let more = if keys.len() > MAX_LISTED_FIELDS { ", …" } else { "" };
            format!("{name} has: {}{more}", Vec::from_iter(listed).join(", ").replace('\n', "\\n"))
        }
        b'[' => format!("{name} is a list of {}", items(value).len()),
        b'"' => format!("{name} is text"),
        _ => format!("{name} is {:.60}", value.get()),
    }
}
