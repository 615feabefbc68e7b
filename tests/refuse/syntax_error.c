// error: syntax_error.c:2:
int main(void) { return 0 }
