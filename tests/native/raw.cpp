// An OpenGL program that knows nothing of okeditor. It draws a wall and two panes, in a way that its words choose.
#define GL_GLEXT_PROTOTYPES
#define GLFW_INCLUDE_GLEXT
#include <GLFW/glfw3.h>

#include <array>
#include <chrono>
#include <cstdlib>
#include <set>
#include <string>
#include <thread>

namespace {

std::set<std::string> words;
bool has(const char *word) { return words.count(word) > 0; }
constexpr int WIDTH = 160, HEIGHT = 120;
GLuint program = 0;

struct Square {
  const char *name;
  float left, depth;
  std::array<float, 4> color;
};

void makeProgram() {
  const std::string head = has("es") ? "#version 300 es\nprecision highp float;\n" : "#version 330\n";
  const std::array<std::string, 2> sources = {
      head + "uniform vec2 place; void main() {"
             "gl_Position = vec4(place.x + float(gl_VertexID % 2), float(gl_VertexID / 2 % 2) - 0.5, place.y, 1); }",
      head + "uniform vec4 color; out vec4 result; void main() { result = color; }"};
  program = glCreateProgram();
  for (size_t at = 0; at < 2; at++) {
    const GLuint shader = glCreateShader(at == 0 ? GL_VERTEX_SHADER : GL_FRAGMENT_SHADER);
    const char *text = sources[at].c_str();
    glShaderSource(shader, 1, &text, nullptr);
    glCompileShader(shader);
    glAttachShader(program, shader);
  }
  glLinkProgram(program);
  glObjectLabel(GL_PROGRAM, program, -1, "flat colour");
  glUseProgram(program);
  GLuint array = 0;
  glGenVertexArrays(1, &array);
  glBindVertexArray(array);
}

// Each call moves the matrix and leaves another colour, so issuing it again must take both back.
void drawImmediate(const Square &square) {
  glTranslatef(square.left, 0, square.depth);
  glBegin(GL_TRIANGLE_STRIP);
  for (int corner = 0; corner < 4; corner++) glVertex2f(static_cast<float>(corner % 2), corner < 2 ? -0.5F : 0.5F);
  glColor4f(0, 0, 0, 1);
  glEnd();
}

void draw(const Square &square) {
  if (has("groups")) glPushDebugGroup(GL_DEBUG_SOURCE_APPLICATION, 0, -1, square.name);
  if (has("immediate") || has("lists")) {
    glLoadIdentity();
    glColor4fv(square.color.data());
    if (has("lists")) glNewList(1, GL_COMPILE);
    drawImmediate(square);
    if (has("lists")) {
      glEndList();
      glCallList(1);
    }
  } else {
    glUniform2f(glGetUniformLocation(program, "place"), square.left, has("reversed") ? -square.depth : square.depth);
    glUniform4fv(glGetUniformLocation(program, "color"), 1, square.color.data());
    const auto instanced =
        has("lookup") ? reinterpret_cast<PFNGLDRAWARRAYSINSTANCEDPROC>(glfwGetProcAddress("glDrawArraysInstancedARB"))
                      : glDrawArraysInstanced;
    instanced(GL_TRIANGLE_STRIP, 0, 4, has("deep") && square.color[3] < 1 ? 300 : 1);
  }
  if (has("groups")) glPopDebugGroup();
}

GLuint makeFramebuffer() {
  GLuint framebuffer = 0, texture = 0, depth = 0;
  const GLenum format = has("float") ? GL_RGBA16F : has("srgb") ? GL_SRGB8_ALPHA8 : GL_RGBA8;
  glGenFramebuffers(1, &framebuffer);
  glBindFramebuffer(GL_FRAMEBUFFER, framebuffer);
  glGenTextures(1, &texture);
  glBindTexture(has("multisample") ? GL_TEXTURE_2D_MULTISAMPLE : GL_TEXTURE_2D, texture);
  if (has("multisample")) {
    glTexStorage2DMultisample(GL_TEXTURE_2D_MULTISAMPLE, 4, format, WIDTH, HEIGHT, GL_TRUE);
  } else {
    glTexStorage2D(GL_TEXTURE_2D, 1, format, WIDTH, HEIGHT);
  }
  glFramebufferTexture(GL_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, texture, 0);
  glGenRenderbuffers(1, &depth);
  glBindRenderbuffer(GL_RENDERBUFFER, depth);
  glRenderbufferStorageMultisample(GL_RENDERBUFFER, has("multisample") ? 4 : 0, GL_DEPTH24_STENCIL8, WIDTH, HEIGHT);
  glFramebufferRenderbuffer(GL_FRAMEBUFFER, GL_DEPTH_STENCIL_ATTACHMENT, GL_RENDERBUFFER, depth);
  if (has("srgb")) glEnable(GL_FRAMEBUFFER_SRGB);
  return framebuffer;
}

void drawFrame(GLuint framebuffer) {
  const std::array<float, 4> grey = {0.25F, 0.25F, 0.25F, 1};
  const float furthest = has("reversed") ? 0 : 1;
  glDepthMask(GL_TRUE);
  glDisable(GL_STENCIL_TEST);
  if (has("named")) {
    glClearNamedFramebufferfv(framebuffer, GL_COLOR, 0, grey.data());
    glClearNamedFramebufferfi(framebuffer, GL_DEPTH_STENCIL, 0, furthest, 0);
  }
  glBindFramebuffer(GL_FRAMEBUFFER, framebuffer);
  if (!has("named")) {
    glClearBufferfv(GL_COLOR, 0, grey.data());
    glClearBufferfi(GL_DEPTH_STENCIL, 0, furthest, 0);
  }
  glEnable(GL_DEPTH_TEST);
  glDepthFunc(has("reversed") ? GL_GREATER : GL_LESS);
  glDisable(GL_BLEND);
  if (has("stencil")) { // The panes then show only in front of the wall.
    glEnable(GL_STENCIL_TEST);
    glStencilFunc(GL_ALWAYS, 5, 255);
    glStencilOp(GL_KEEP, GL_KEEP, GL_REPLACE);
  }
  // Walls that are hidden, and then one that is not.
  for (int at = 0; has("walls") && at < 20; at++)
    draw({"hidden wall", -0.5F, 0.85F + 0.005F * static_cast<float>(at), {0, 1, 0, 1}});
  draw({"wall", -0.5F, 0.8F, {0.75F, 0.75F, 0.5F, 1}});
  glStencilFunc(GL_EQUAL, 5, 255);
  glEnable(GL_BLEND);
  glBlendFunc(GL_SRC_ALPHA, GL_ONE_MINUS_SRC_ALPHA);
  glDepthMask(GL_FALSE);
  const Square red = {"red pane", -0.75F, 0, {1, 0, 0, 0.5F}}, blue = {"blue pane", -0.25F, 0.5F, {0, 0, 1, 0.5F}};
  static GLuint query = 0;
  if (has("query") && query == 0) glGenQueries(1, &query);
  if (has("query")) glBeginQuery(GL_SAMPLES_PASSED, query);
  draw(has("right") ? blue : red);
  draw(has("right") ? red : blue);
  if (has("query")) glEndQuery(GL_SAMPLES_PASSED);
  if (framebuffer == 0) return;
  if (has("named"))
    return glBlitNamedFramebuffer(framebuffer, 0, 0, 0, WIDTH, HEIGHT, 0, 0, WIDTH, HEIGHT, GL_COLOR_BUFFER_BIT,
                                  GL_NEAREST);
  glBindFramebuffer(GL_DRAW_FRAMEBUFFER, 0);
  glBlitFramebuffer(0, 0, WIDTH, HEIGHT, 0, 0, WIDTH, HEIGHT, GL_COLOR_BUFFER_BIT, GL_NEAREST);
}

} // namespace

int main(int count, char **given) {
  words.insert(given + 1, given + count);
  if (glfwInit() == GLFW_FALSE) return 1;
  if (has("egl") || has("es")) glfwWindowHint(GLFW_CONTEXT_CREATION_API, GLFW_EGL_CONTEXT_API);
  if (has("es")) {
    glfwWindowHint(GLFW_CLIENT_API, GLFW_OPENGL_ES_API);
    glfwWindowHint(GLFW_CONTEXT_VERSION_MAJOR, 3);
  }
  GLFWwindow *other = has("windows") ? glfwCreateWindow(50, 50, "other", nullptr, nullptr) : nullptr;
  GLFWwindow *window = glfwCreateWindow(WIDTH, HEIGHT, "raw", nullptr, nullptr);
  if (window == nullptr) return 1;
  glfwMakeContextCurrent(window);
  if (!has("immediate") && !has("lists")) makeProgram();
  const GLuint framebuffer = has("offscreen") ? makeFramebuffer() : 0;
  for (int frame = 1; !(has("brief") && frame > 3); frame++) {
    drawFrame(framebuffer);
    if (glGetError() != GL_NO_ERROR) return 3; // The probe must leave none behind.
    if (!has("noswap")) glfwSwapBuffers(window);
    if (has("crash") && frame == 2) std::abort();
    if (other != nullptr) {
      glfwMakeContextCurrent(other);
      glBegin(GL_POINTS);
      glEnd();
      glfwSwapBuffers(other);
      glfwMakeContextCurrent(window);
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(has("still") ? 100000 : 5));
  }
}
