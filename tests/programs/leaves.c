// Functions with memory and branches, but no loop or call.

typedef struct { long a, b, c, d; } Quad;
typedef struct { int x, y, z; } Point;
struct Node { struct Node *next, *previous; };
struct Fields { unsigned low : 3, middle : 9, high : 20; };

Quad make(long a) { Quad q = {a, a + 1, a * 3, 7}; return q; }
void assign(Quad *to, const Quad *from) { *to = *from; }
int height(Point p) { return p.z - p.y; }
void swap(int *a, int *b) { int old = *a; *a = *b; *b = old; }
void unlink_node(struct Node *n) { n->previous->next = n->next; n->next->previous = n->previous; }
void set_middle(struct Fields *f, unsigned v) { f->middle = v; }
long spilled(int a, int b, int c, int d, int e, int f, int g, int h, char i, short j) { return h + i + j; }
unsigned big_endian(const unsigned char *p) { return (unsigned)p[0] << 24 | p[1] << 16 | p[2] << 8 | p[3]; }
int next_byte(const unsigned char **at, const unsigned char *end) { return *at < end ? *(*at)++ : -1; }
int poll(volatile int *port) { *port = 1; *port = 2; return *port; }
int receive(int *ready, int *data) { return __atomic_load_n(ready, __ATOMIC_ACQUIRE) ? *data : 0; }
double scale(double x) { return x * 3.14159; }
int pick(int i, int a, int b) { int all[4] = {a, b, a + b, a - b}; return all[i & 3]; }

int step(int op, int *p, int a) {
    switch (op) {
    case 0: return *p;
    case 1: *p = a; return 1;
    case 2: return a ^ 77;
    case 3: p[1] = a; return 9;
    case 4: return p[2] & a;
    case 5: return a >> 3;
    default: return -1;
    }
}
