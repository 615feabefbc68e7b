// A 32-bit target has integers of 128 bits only under this name.
#ifndef __SIZEOF_INT128__
#define __int128 _BitInt(128)
#endif
