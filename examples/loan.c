// How long does a loan take to pay off? `cargo xtask demo` debugs this program.
#include <stdio.h>

__attribute__((noinline)) static int months_to_repay(int debt, int yearly_percent, int payment) {
  int monthly_per_mille = yearly_percent * 10 / 12;
  int months = 0, interest_paid = 0, largest_interest = 0;
  while (debt > 0) {
    int interest = debt * monthly_per_mille / 1000;
    if (interest > largest_interest)
      largest_interest = interest;
    interest_paid += interest;
    debt += interest - payment;
    months++;
  }
  int years = months / 12;
  printf("%d years and %d months\n", years, months % 12);
  return months; // The debugger stops here.
}

int main(int count, char **arguments) {
  int price = 250000 * count;
  int deposit = price / 5;
  int payment = price / 125;
  return months_to_repay(price - deposit, 5 + count, payment) == 0; // The debugger edits here.
}
