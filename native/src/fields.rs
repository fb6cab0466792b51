//! Takes the text at a dotted path, such as `messages.0.content`, out of a JSON record.

use std::fmt;

use serde::de::{DeserializeSeed, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_json::Value;

const FIELDS_LISTED: usize = 12;

/// Appends the field to `text`, with line feeds for line ends if asked, or says why it cannot.
pub fn extract(json: &str, path: &str, line_feeds: bool, text: &mut Vec<u8>) -> Result<(), String> {
    let start = text.len();
    let mut parser = serde_json::Deserializer::from_str(json);
    let found = Field { path: Some(path), text, start, line_feeds }.deserialize(&mut parser);
    if matches!(found, Ok(true)) && parser.end().is_ok() {
        return Ok(());
    }
    text.truncate(start);
    Err(diagnose(json, path))
}

/// What is left of `path` below `key`: nothing if the path ends there. A key may hold dots.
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
    line_feeds: bool,
}

impl Field<'_> {
    fn below<'b>(&'b mut self, path: Option<&'b str>) -> Field<'b> {
        Field { path, text: self.text, start: self.start, line_feeds: self.line_feeds }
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
        if self.line_feeds && text.contains('\r') {
            self.text.extend(text.replace("\r\n", "\n").replace('\r', "\n").as_bytes());
        } else {
            self.text.extend(text.as_bytes());
        }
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

/// Says why a record gave no text. It parses the record again, which only bad records pay for.
fn diagnose(json: &str, path: &str) -> String {
    if json.trim_start().starts_with('[') && !path.starts_with(|first: char| first.is_numeric()) {
        return "a JSON array, where one object on each line is needed (jq -c '.[]' makes those)"
            .into();
    }
    let record: Value = match serde_json::from_str(json) {
        Ok(record) => record,
        Err(error) => {
            let reason = error.to_string().replace(" at line 1 column", " at column");
            return format!("not one JSON record on one line ({reason})");
        }
    };
    let (mut value, mut rest, mut walked) = (&record, Some(path), "");
    while let Some(wanted) = rest {
        let children: Vec<(String, &Value)> = match value {
            Value::Object(map) => map.iter().map(|(key, child)| (key.clone(), child)).collect(),
            Value::Array(items) => (0usize..).map(|index| index.to_string()).zip(items).collect(),
            _ => Vec::new(),
        };
        let step = children.iter().find_map(|(key, child)| Some((*child, descend(wanted, key)?)));
        let Some(step) = step else {
            return format!("no field \"{path}\"; {}", contents(value, walked));
        };
        (value, rest) = step;
        walked = &path[..path.len() - rest.map_or(0, |rest| rest.len() + 1)];
    }
    format!("the field \"{path}\" is not text; {}", contents(value, path))
}

fn contents(value: &Value, path: &str) -> String {
    let name = if path.is_empty() { "the record".into() } else { format!("\"{path}\"") };
    match value {
        Value::Object(map) if map.is_empty() => format!("{name} has no fields"),
        Value::Object(map) => {
            let keys: Vec<&str> = map.keys().take(FIELDS_LISTED).map(String::as_str).collect();
            let more = if map.len() > keys.len() { ", …" } else { "" };
            format!("{name} has: {}{more}", keys.join(", "))
        }
        Value::Array(items) => format!("{name} is a list of {}", items.len()),
        Value::String(_) => format!("{name} is text"),
        other => format!("{name} is {other}"),
    }
}
