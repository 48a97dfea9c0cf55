//! The store on disk where Surmise keeps its work between runs. It never knows what an entry means.
//!
//! A [`Store`] is a folder of [`Pack`]s, and a pack maps [`Key`]s to bytes. An entry that is missing
//! or damaged is simply absent, whatever happens to the files, and whenever it happens.
//!
//! ```
//! use surmise_cache::{Key, Store};
//!
//! # let parent = tempfile::tempdir()?;
//! # let folder = parent.path().join("cache");
//! let store = Store::open(&folder)?;
//! let (program, function) = (Key::new("program"), Key::new("function"));
//!
//! let pack = store.pack(program);
//! pack.put(function, b"code");
//! pack.save()?;
//!
//! assert_eq!(store.pack(program).get(function).as_deref(), Some(&b"code"[..]));
//! # Ok::<_, Box<dyn std::error::Error>>(())
//! ```

mod error;
mod file;
mod folder;
mod key;
mod pack;
mod store;

pub use error::Error;
pub use key::Key;
pub use pack::Pack;
pub use store::{Store, Summary};

/// The bytes of an entry, aligned so that rkyv can read them in place.
pub type Bytes = rkyv::util::AlignedVec;
