int calls;

int inline_here(int value) { return calls++, value; }
int weak_here(int value) { return calls++, value; }
int forced_here(int value) { return calls++, value; }
