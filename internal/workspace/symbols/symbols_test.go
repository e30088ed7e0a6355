package symbols

import (
	"fmt"
	"strings"
	"testing"
)

// In each sample, "@ kind name" ends exactly the lines that define something.
var samples = map[string]string{
	"a.go": `package a
// func Commented() {}
const Limit = 1 @ const Limit
type Set[T any] struct{ x T } @ type Set
func (s *Set[T]) Add(x T) { @ method Set.Add
	type local int
}
type Reader interface { @ type Reader
	Read() error @ method Reader.Read
}
func Broken( { @ function Broken`,
	"a.py": `"""def doc(): pass"""
MAX_SIZE = 3 @ const MAX_SIZE
class Shape(Base): @ class Shape
    '''
    class InDoc: pass
    '''
    async def area( @ method Shape.area
        self,
    ) -> int:
        def inner(): pass
        LOCAL = 1
# def commented(): pass
def main(): @ function main
    pass`,
	"a.rb": `module Shop @ module Shop
  class Admin::Cart < Base @ class Shop.Cart
    TAX = 0.2 @ const Cart.TAX
    def self.build(x) @ method Cart.build
      run <<~SQL
def in_heredoc
      SQL
    end
    def empty? @ method Cart.empty?
    end
  end
end`,
	"a.rs": `pub(crate) struct Point<'a, const N: usize> { x: &'a str } @ struct Point
const RAW: &str = r#"fn "quoted"() {"#; @ const RAW
impl<'a, T: Fn() -> u8> fmt::Display for Point<'a, T> where T: Sized {
    pub const fn new(c: char) -> impl Sized { @ method Point.new
        if c == '{' { fn local() {} }
    }
}
pub trait Draw { @ trait Draw
    fn draw(&self); @ method Draw.draw
}
macro_rules! twice { () => { fn generated() {} } } @ macro twice
mod tests { @ module tests
    fn works() {} @ function tests.works
}`,
	"a.tsx": `import type { A } from './a'
const fs = require('fs')
const pattern = /[{'"]/g @ const pattern
export const View = async ({ a }: Props) => { @ function View
  return <p>It's here</p>
}
export type Id = string @ type Id
export default class Store<T = any> extends Base { @ class Store
  type = compute(1)
  @logged()
  static async load<K>(id: Id): Promise<T> { @ method Store.load
    if (id) { helper() }
  }
  onClick = (e) => {} @ method Store.onClick
}
interface Props { @ interface Props
  render?(): void @ method Props.render
}
describe('x', () => { function hidden() {} })
exports.run = function () {} @ function run
function* walk() {} @ function walk`,
	"A.java": `@Table(name = "class X")
public class Outer<T> extends Base { @ class Outer
    private int n = compute(1);
    public Outer(int n) { this.n = n; } @ method Outer.Outer
    @Override
    public <K> List<K> find(K key) throws A, B { @ method Outer.find
        while (true) { go(); }
    }
    enum Kind { @ enum Outer.Kind
        A(1), B(2);
        int size() { return 1; } @ method Kind.size
    }
    interface Port { @ interface Outer.Port
        void send(String s); @ method Port.send
    }
}`,
	"a.cpp": `#define A_H_
#define TWICE(x) \ @ macro TWICE
  int in_macro() {
typedef struct { int x; }
  point_t; @ type point_t
typedef void (*handler)(int); @ type handler
struct forward;
struct node *find(struct node *n); @ declaration find
REGISTER(thing)
static int
count(void) @ function count
{
#if A
  if (a) {
#else
  if (b) {
#endif
  }
}
namespace geo { @ module geo
template <class T> class API Box final : public Base<T> { @ class geo.Box
 public:
  virtual int size() const = 0; @ method Box.size
};
Box::Box(int a) : a_(a), b_(2) {} @ method Box.Box
}`,
	"A.cs": `using System;
namespace Shop.Core { @ module Core
  [Serializable]
  public sealed class Cart : ICart { @ class Core.Cart
    string path = @"C:\";
    public int Count { get; set; } @ property Cart.Count
    public async Task<int> Total<T>(T x) where T : new() { @ method Cart.Total
    }
    public bool IsEmpty() => Check(Count); @ method Cart.IsEmpty
  }
}`,
}

func TestExtract(t *testing.T) {
	for name, sample := range samples {
		var source, want strings.Builder
		for n, line := range strings.Split(sample, "\n") {
			code, definition, defines := strings.Cut(line, " @ ")
			source.WriteString(code + "\n")
			if defines {
				fmt.Fprintln(&want, n+1, definition)
			}
		}
		for _, text := range []string{source.String(), "\uFEFF" + strings.ReplaceAll(source.String(), "\n", "\r\n")} {
			var got strings.Builder
			found, _ := Extract(name, text)
			for _, s := range found {
				fmt.Fprintln(&got, s.Line, s.Kind, s.FullName())
				if !strings.Contains(s.Text, s.Name) {
					t.Errorf("%s: %+v", name, s)
				}
			}
			if got.String() != want.String() {
				t.Errorf("%s: got\n%swant\n%s", name, &got, &want)
				break
			}
		}
	}
}

func TestMapRanksByUse(t *testing.T) {
	var x Index
	x.Put("core.py", Stamp{}, "def rarely_used(): pass\ndef widely_used(): pass\n")
	x.Put("hidden.py", Stamp{}, "def also_used(): pass\n")
	for n := range 5 {
		x.Put(fmt.Sprint(n, ".py"), Stamp{}, "widely_used(); also_used() # rarely_used\n")
	}
	show := func(path string) bool { return path != "hidden.py" }
	if got := x.Map(45, show); got != "core.py\n  2: def widely_used(): pass\n" {
		t.Errorf("%q", got)
	}
	for n := range 5 {
		x.Put(fmt.Sprint(n, ".py"), Stamp{}, "rarely_used()\n")
	}
	if got := x.Map(45, show); !strings.Contains(got, "rarely_used") {
		t.Errorf("%q", got)
	}
}

func FuzzExtract(f *testing.F) {
	for _, sample := range samples {
		f.Add(sample)
	}
	f.Fuzz(func(t *testing.T, source string) {
		for name := range samples {
			found, _ := Extract(name, source)
			for _, s := range found {
				if s.Line < 1 || s.Line > 1+strings.Count(source, "\n") {
					t.Errorf("%s: %+v", name, s)
				}
			}
		}
	})
}
