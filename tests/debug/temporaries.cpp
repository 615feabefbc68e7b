// The operands of an inlined operator are temporaries, which show through its references and through `this`.
// targets: x86_64
// levels: Og
volatile float sink, input = 1;

struct Point {
  float x, y;
  Point(float x, float y) : x(x), y(y) {
    sink = x; //= always this->x is 1, 3, 4, 5, 9; always this->y is 2, 4, 6, 6, 12
  }
};

inline Point operator+(const Point &left, const Point &right) {
  return Point(left.x + right.x, left.y + right.y); //= always left.y is 2, 6; always right.x is 3, 5
}

int main() {
  for (int round = 0; round < input; round++) {
    Point first(input, 2), second(3, 4);
    Point total = operator+(first + second, Point(5, 6));
    sink = total.x; //= always total.y is 12
  }
}
