//! The only module that knows the JVM. Its entry points are the methods of
//! `io.ferberite.bridge.Native`; each converts its arguments, calls the engine and returns.
//!
//! Java holds numbered handles, never addresses, so no call can reach freed memory.

mod blocks;
mod callbacks;
mod errors;
mod handles;
mod hints;
mod keys;
mod merges;
mod row_keys;
mod sorters;
mod spills;
mod streams;

use jni::objects::JString;
use jni::sys::{jint, jlong};

use crate::memory::reserved_in_process;
use crate::{Error, Result};

/// Exports static methods of `Native`, each behind the guard that turns failures into exceptions.
macro_rules! entry_points {
    (in $class:tt; $(fn $name:ident($env:pat_param $(, $argument:ident: $type:ty)* $(,)?) -> $result:ty $body:block)*) => {$(
        #[allow(unsafe_code, clippy::too_many_arguments)]
        #[::jni::jni_mangle($class)]
        pub fn $name<'local>(
            mut unowned: ::jni::EnvUnowned<'local>,
            _class: ::jni::objects::JClass<'local>,
            $($argument: $type),*
        ) -> $result {
            unowned
                .with_env(|$env| -> $crate::Result<$result> { $body })
                .resolve::<$crate::jni::errors::Throw>()
        }
    )*};
    ($($functions:tt)*) => {
        entry_points! { in "io.ferberite.bridge.Native"; $($functions)* }
    };
}
use entry_points;

entry_points! {
    fn initialize(env) -> JString<'local> {
        let chosen = std::env::var("FERBERITE_LOG").unwrap_or_default();
        let level = Some(chosen.trim()).filter(|name| !name.is_empty()).unwrap_or("warn").parse();
        let filter = *level.as_ref().unwrap_or(&log::LevelFilter::Warn);
        // This fails only if the logger is already in place.
        env_logger::Builder::new().filter_level(filter).try_init().ok();
        if level.is_err() {
            log::warn!("FERBERITE_LOG must be off, error, warn, info, debug or trace: {chosen}");
        }
        log::info!("loaded Ferberite {}", env!("CARGO_PKG_VERSION"));
        Ok(env.new_string(env!("CARGO_PKG_VERSION"))?)
    }

    fn close(_, handle: jlong) -> () {
        handles::remove(handle);
        Ok(())
    }

    fn open_handles(_) -> jint {
        Ok(handles::count() as jint)
    }

    fn reserved_bytes(_) -> jlong {
        Ok(reserved_in_process() as jlong)
    }
}

/// Converts a size or a count from Java.
fn unsigned<T: TryFrom<jlong>>(value: impl Into<jlong>) -> Result<T> {
    let value = value.into();
    T::try_from(value).map_err(|_| Error::Misuse(format!("{value} is out of range")))
}
