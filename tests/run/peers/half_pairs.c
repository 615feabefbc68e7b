struct pair { _Float16 low, high; };
struct mixed { double wide; _Float16 rest[2]; };

struct pair peer_swapped(int n, struct pair pair, double scale) {
    return (struct pair){pair.high * (_Float16)scale, pair.low + n};
}

double peer_total(struct mixed mixed, long n) { return mixed.wide + 10 * mixed.rest[0] + 100 * mixed.rest[1] + n; }
