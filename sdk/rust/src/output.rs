//! What a tool can return.

use std::fmt::Display;

use serde::Serialize;

use crate::__private::bindings::exports::cordon::ext::tools::{self, Content};

/// A result of any number of pieces. A tuple of up to three things that a tool can return makes one too.
#[derive(Default)]
pub struct Output(pub(crate) Vec<Content>);

/// A value for programs. Models get it as text, unless the result has other text.
pub struct Json<T>(pub T);

pub struct Image {
    /// Such as `image/png`.
    pub media_type: String,
    pub data: Vec<u8>,
}

/// Anything that a tool can return. The error is a message for the model.
pub trait IntoOutput {
    fn into_output(self) -> Result<Output, String>;
}

impl IntoOutput for Output {
    fn into_output(self) -> Result<Output, String> {
        Ok(self)
    }
}

impl IntoOutput for String {
    fn into_output(self) -> Result<Output, String> {
        Ok(Output(vec![Content::Text(self)]))
    }
}

impl IntoOutput for &str {
    fn into_output(self) -> Result<Output, String> {
        self.to_owned().into_output()
    }
}

impl IntoOutput for () {
    fn into_output(self) -> Result<Output, String> {
        "done".into_output()
    }
}

impl<T: Serialize> IntoOutput for Json<T> {
    fn into_output(self) -> Result<Output, String> {
        let json =
            serde_json::to_string(&self.0).map_err(|error| format!("the result is not JSON: {error}"))?;
        Ok(Output(vec![Content::Structured(json)]))
    }
}

impl IntoOutput for Image {
    fn into_output(self) -> Result<Output, String> {
        Ok(Output(vec![Content::Image(tools::Image { media_type: self.media_type, data: self.data })]))
    }
}

impl<T: IntoOutput, E: Display> IntoOutput for Result<T, E> {
    fn into_output(self) -> Result<Output, String> {
        // WASI's numbers are not the system's, and would mislead.
        let without_number = |message: String| match message.rsplit_once(" (os error ") {
            Some((words, number)) if number.trim_end_matches(')').parse::<u16>().is_ok() => words.to_owned(),
            _ => message,
        };
        self.map_err(|error| without_number(format!("{error:#}")))?.into_output()
    }
}

impl<T: IntoOutput> IntoOutput for Vec<T> {
    fn into_output(self) -> Result<Output, String> {
        let outputs = self.into_iter().map(T::into_output).collect::<Result<Vec<_>, _>>()?;
        Ok(Output(outputs.into_iter().flat_map(|output| output.0).collect()))
    }
}

impl<A: IntoOutput, B: IntoOutput> IntoOutput for (A, B) {
    fn into_output(self) -> Result<Output, String> {
        vec![self.0.into_output()?, self.1.into_output()?].into_output()
    }
}

impl<A: IntoOutput, B: IntoOutput, C: IntoOutput> IntoOutput for (A, B, C) {
    fn into_output(self) -> Result<Output, String> {
        ((self.0, self.1), self.2).into_output()
    }
}
