//! The library as a whole, through the facade.

mod manual;
mod memory;
mod prelude;
mod pytorch;
mod threads;
