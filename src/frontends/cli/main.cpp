#include "frontends/cli/entry.hpp"

int main(int count, char** words) { return stanpede::cli::run(count, words); }
