//! A reply, and the errors that one can carry.

use std::fmt::Display;

use serde_json::{Value, json};

/// One finished message, without a line end.
pub(crate) struct Reply {
    pub(crate) bytes: Vec<u8>,
    #[cfg_attr(
        not(feature = "http"),
        expect(dead_code, reason = "only HTTP has status codes")
    )]
    pub(crate) error: Option<ErrorCode>,
}

impl Reply {
    pub(crate) fn success(bytes: Vec<u8>) -> Self {
        Self { bytes, error: None }
    }
}

/// JSON-RPC's error codes, and then MCP's.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum ErrorCode {
    ParseError = -32700,
    InvalidRequest = -32600,
    MethodNotFound = -32601,
    InvalidParams = -32602,
    InternalError = -32603,
    ResourceNotFound = -32002,
    #[cfg(feature = "http")]
    HeaderMismatch = -32020,
    MissingCapability = -32021,
    UnsupportedVersion = -32022,
}

pub(crate) struct RpcError {
    code: ErrorCode,
    message: String,
    data: Option<Box<Value>>,
}

impl RpcError {
    pub(crate) fn new(code: ErrorCode, message: impl Display) -> Self {
        Self {
            code,
            message: message.to_string(),
            data: None,
        }
    }

    pub(crate) fn invalid_request(message: impl Display) -> Self {
        Self::new(ErrorCode::InvalidRequest, message)
    }

    pub(crate) fn invalid_params(message: impl Display) -> Self {
        Self::new(ErrorCode::InvalidParams, message)
    }

    pub(crate) fn missing_param(name: &str) -> Self {
        Self::invalid_params(format!("the parameter `{name}` is missing"))
    }

    pub(crate) fn internal(message: impl Display) -> Self {
        Self::new(ErrorCode::InternalError, message)
    }

    pub(crate) fn with_data(mut self, data: Value) -> Self {
        self.data = Some(Box::new(data));
        self
    }

    /// `id` is JSON text. Without one, the reply has no such field.
    pub(crate) fn reply(self, id: Option<&str>) -> Reply {
        let mut error = json!({"code": self.code as i32, "message": self.message});
        if let Some(data) = self.data {
            error["data"] = *data;
        }
        let text = match id {
            Some(id) => format!(r#"{{"jsonrpc":"2.0","id":{id},"error":{error}}}"#),
            None => format!(r#"{{"jsonrpc":"2.0","error":{error}}}"#),
        };
        Reply {
            bytes: text.into(),
            error: Some(self.code),
        }
    }
}
