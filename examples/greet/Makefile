greet: main.o greeting.o
	$(CC) $(LDFLAGS) $^ -o $@
