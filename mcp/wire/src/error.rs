//! A reply, and the errors that one can carry.

use std::fmt::Display;

use serde_json::Value;
use toolbind_registry::RelayError;
use toolbind_registry::json::Object;

use crate::write;

/// One finished message, without a line end.
#[derive(Debug)]
pub struct Reply {
    pub bytes: Vec<u8>,
    /// HTTP picks its status by this.
    pub error: Option<ErrorCode>,
}

impl Reply {
    pub fn success(bytes: Vec<u8>) -> Self {
        Self { bytes, error: None }
    }
}

/// JSON-RPC's error codes, and then MCP's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorCode {
    ParseError = -32700,
    InvalidRequest = -32600,
    MethodNotFound = -32601,
    InvalidParams = -32602,
    InternalError = -32603,
    ResourceNotFound = -32002,
    HeaderMismatch = -32020,
    MissingCapability = -32021,
    UnsupportedVersion = -32022,
}

impl ErrorCode {
    pub fn is_that_of(self, error: &Object) -> bool {
        error.read("code") == Some(self as i32)
    }
}

/// Its `code`, `message` and perhaps `data`.
#[derive(Debug)]
pub struct RpcError {
    /// `None` for one that an outside server chose.
    code: Option<ErrorCode>,
    pub fields: Object,
}

impl RpcError {
    pub fn new(code: ErrorCode, message: impl Display) -> Self {
        let fields = Object::default().with("code", code as i32);
        Self {
            code: Some(code),
            fields: fields.with("message", message.to_string()),
        }
    }

    pub fn invalid_request(message: impl Display) -> Self {
        Self::new(ErrorCode::InvalidRequest, message)
    }

    pub fn invalid_params(message: impl Display) -> Self {
        Self::new(ErrorCode::InvalidParams, message)
    }

    pub fn missing_param(name: &str) -> Self {
        Self::invalid_params(format!("the parameter `{name}` is missing"))
    }

    pub fn internal(message: impl Display) -> Self {
        Self::new(ErrorCode::InternalError, message)
    }

    pub fn with_data(mut self, mut data: Value) -> Self {
        data.sort_all_objects();
        self.fields.set("data", data);
        self
    }

    /// `id` is JSON text. Without one, the reply has no such field.
    pub fn reply(self, id: Option<&str>) -> Reply {
        let bytes = match id {
            Some(id) => write::error(id, &self.fields),
            None => format!(r#"{{"jsonrpc":"2.0","error":{}}}"#, self.fields).into(),
        };
        Reply {
            bytes,
            error: self.code,
        }
    }
}

/// An error of the far end goes on as it is.
impl From<RelayError> for RpcError {
    fn from(error: RelayError) -> Self {
        match error {
            RelayError::Failed(failure) => Self::internal(failure.message()),
            RelayError::Refused { error, .. } => Self {
                // The stateless revision gives these their own status.
                code: [ErrorCode::InvalidParams, ErrorCode::MissingCapability]
                    .into_iter()
                    .find(|code| code.is_that_of(&error)),
                fields: error,
            },
        }
    }
}
