//! Servers and clients that the tests run as real processes.
