// error: error_attribute.c:8
// error: `forbidden`
// error: too large
__attribute__((error("too large"))) void forbidden(void);

void check(int size) {
  if (size > 8)
    forbidden();
}
