// MapReduce. Counts the words of a text, without knowing beforehand which there are.
#include <mgl/mgl.hpp>

#include <array>
#include <cstdio>
#include <string>

int main() try {
  const std::string text = "the more the nodes the more the speed";

  using Word = std::array<char, 16>;
  const char* source = R"(
    // Each letter is a record. One that starts a word emits it.
    void map(Emitter* out, ulong at, global const char* text, ulong size) {
      if (text[at] == ' ' || (at > 0 && text[at - 1] != ' ')) return;
      Key word = {{0}};
      for (int i = 0; i < 15 && at + i < size && text[at + i] != ' '; ++i)
        word.letters[i] = text[at + i];
      emit(out, word, 1);
    }
    Value reduce(Value a, Value b) { return a + b; })";

  MGL::MapReduce<Word, unsigned> count(source, {.key = "struct { char letters[16]; }"});
  for (const auto& [word, times] : count.Run(text.size(), in(MGL::Array(text)), text.size())) {
    std::printf("%s %u\n", word.data(), times);
  }
} catch (const MGL::Error& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
