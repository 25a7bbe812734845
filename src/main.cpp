#include "cli/commands.h"

int main(int argc, char** argv) { return leasekeeper::cli::dispatch({argv + 1, argv + argc}); }
