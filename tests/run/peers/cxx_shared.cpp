#include "cxx_shared.h"

Seen seen_by_peer() {
    next_number();
    return look();
}
