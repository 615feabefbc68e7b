// So many variables are in sight that value tracking indexes them.
// targets: x86_64
volatile int input = 3, sink;

#define ONE(n) int v##n = input + 1##n; sink = v##n;
#define TEN(each, n) each(n##0) each(n##1) each(n##2) each(n##3) each(n##4) each(n##5) each(n##6) each(n##7) each(n##8) each(n##9)
#define HUNDRED(each, n) TEN(each, n##0) TEN(each, n##1) TEN(each, n##2) TEN(each, n##3) TEN(each, n##4) \
  TEN(each, n##5) TEN(each, n##6) TEN(each, n##7) TEN(each, n##8) TEN(each, n##9)
#define STEP(n) v##n += round;
#define SHOW(n) sink = v##n;

int main(void) {
  HUNDRED(ONE, 0) HUNDRED(ONE, 1) HUNDRED(ONE, 2)
  for (int round = 1; round <= input; round++) {
    int before = v150;
    sink = round; //= always v000 is 1003, 1004, 1006; always v199 is 1202, 1203, 1205; v299 is 1302, 1302, 1302
    HUNDRED(STEP, 0) HUNDRED(STEP, 1)
    sink = round; //= before is 1153, 1154, 1156; always v150 is 1154, 1156, 1159
  }
  HUNDRED(SHOW, 0) HUNDRED(SHOW, 1)
}
