//! The one table from failures to Java exceptions.

use std::any::Any;
use std::io;

use jni::errors::ErrorPolicy;
use jni::objects::JThrowable;
use jni::refs::Global;
use jni::strings::{JNIStr, JNIString};
use jni::{Env, jni_str};

use crate::Error;

/// An exception from a call into Java. It is cleared while it travels through the engine, so that
/// clean-up can call Java too, and is thrown again as the same object.
#[derive(Debug, thiserror::Error)]
#[error("an exception in the JVM")]
pub struct Thrown(pub Global<JThrowable<'static>>);

impl From<jni::errors::Error> for Error {
    fn from(cause: jni::errors::Error) -> Self {
        Self::Misuse(format!("JNI: {cause}"))
    }
}

impl From<Error> for io::Error {
    fn from(error: Error) -> Self {
        match error {
            Error::Io(cause) => cause,
            other => Self::other(other),
        }
    }
}

pub struct Throw;

impl<T: Default> ErrorPolicy<T, Error> for Throw {
    type Captures<'local: 'call, 'call> = ();

    fn on_error<'local: 'call, 'call>(
        env: &mut Env<'local>,
        _: &mut (),
        error: Error,
    ) -> jni::errors::Result<T> {
        let class = match &error {
            Error::Io(cause) => {
                if let Some(Thrown(thrown)) = cause.get_ref().and_then(|cause| cause.downcast_ref())
                {
                    // A throw that succeeds is reported as an error.
                    env.throw(&**thrown).ok();
                    return Ok(T::default());
                }
                jni_str!("java/io/IOException")
            }
            Error::Corrupt(_) => jni_str!("java/io/IOException"),
            Error::OverBudget { .. } | Error::OutOfMemory { .. } => {
                jni_str!("io/ferberite/bridge/NativeMemoryError")
            }
            Error::Misuse(_) => jni_str!("java/lang/IllegalStateException"),
        };
        throw(env, class, &error.to_string());
        Ok(T::default())
    }

    fn on_panic<'local: 'call, 'call>(
        env: &mut Env<'local>,
        _: &mut (),
        payload: Box<dyn Any + Send>,
    ) -> jni::errors::Result<T> {
        let text = payload.downcast_ref::<String>().map(String::as_str);
        let text = text.or(payload.downcast_ref::<&str>().copied()).unwrap_or("a panic");
        throw(env, jni_str!("java/lang/AssertionError"), &format!("bug in the engine: {text}"));
        Ok(T::default())
    }
}

fn throw(env: &mut Env, class: &JNIStr, message: &str) {
    if !env.exception_check() {
        env.throw_new(class, JNIString::new(format!("Ferberite: {message}"))).ok();
    }
}
