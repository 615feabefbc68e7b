#define THIS(name) peer_##name
#define OTHER(name) own_##name
#include "conventions.h"
