// targets: hexagon
// error: hexagon_assembly.c
// error: `.s` file
__asm__("answer: .word 42");
