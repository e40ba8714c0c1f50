//! Settings that are chosen by name.

use std::fmt::Display;

use serde::de::value::StrDeserializer;
use serde::de::{self, DeserializeOwned};

use crate::{Error, Result};

/// Parses the name of a variant as the model file spells it, in either case.
pub(crate) fn from_name<T: DeserializeOwned>(name: &str) -> Result<T> {
    T::deserialize(StrDeserializer::<Refusal>::new(&name.to_lowercase())).map_err(Error::invalid)
}

#[derive(Debug, thiserror::Error)]
#[error("{0}")]
struct Refusal(String);

impl de::Error for Refusal {
    fn custom<T: Display>(cause: T) -> Self {
        Self(cause.to_string())
    }

    fn unknown_variant(name: &str, choices: &'static [&'static str]) -> Self {
        let (last, others) = choices.split_last().expect("a setting has choices");
        Self(format!("`{name}` is unknown; choose {} or {last}", others.join(", ")))
    }
}
