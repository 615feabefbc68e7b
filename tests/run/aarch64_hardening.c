// The same protections under AArch64's flags. qemu checks the signatures of return addresses.
// targets: aarch64
// flags: -fstack-protector-strong -fstack-clash-protection -mbranch-protection=standard
#include "hardening.c"
