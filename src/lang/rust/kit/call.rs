//! Makes one call of a registered function: for its outcome, as a step of a recipe, or as a getter.

use std::fmt::{self, Formatter, Write};
use std::future::Future;
use std::marker::{PhantomData, Tuple};
use std::panic::{catch_unwind, AssertUnwindSafe};
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, Wake, Waker};

use crate::build::build;
use crate::json::{self, Json, NULL};
use crate::raw::{borrowed, Loan};
use crate::show::{bare, outcome, show, Look, Purpose};

/// Getters of what getters return are followed no deeper.
const DEEPEST_GETTER: usize = 6;
const MOST_POLLS: usize = 1_000;

#[derive(Clone, Copy)]
pub struct Entry {
    pub id: &'static str,
    /// The kind of the type that it helps to observe, or "".
    pub getter_of: &'static str,
    /// `None` if the inputs do not fit.
    pub run: fn(&mut Call<'_>) -> Option<()>,
}

static ENTRIES: Mutex<Vec<Entry>> = Mutex::new(Vec::new());

pub fn register(entry: Entry) {
    if let Ok(mut entries) = ENTRIES.lock() {
        entries.push(entry);
    }
}

fn entry(index: usize) -> Option<Entry> {
    ENTRIES.lock().ok()?.get(index).copied()
}

pub fn find(id: &str) -> Option<Entry> {
    ENTRIES.lock().ok()?.iter().find(|entry| entry.id == id).copied()
}

pub struct Call<'a> {
    inputs: Vec<&'a Json>,
    /// Where the result goes, if the call is part of a recipe.
    loan: Option<&'a Loan>,
    is_getter: bool,
    look: Look,
    /// How to see each input afterwards.
    watches: Vec<Option<Watch>>,
    pub(crate) has_started: bool,
    pub(crate) shown: String,
}

pub struct Watch {
    address: usize,
    show: fn(usize, &mut Look) -> String,
    /// It is looked at only after a call that returns nothing, and so must have changed it inside.
    is_shared: bool,
}

impl<'a> Call<'a> {
    pub(crate) fn new(call: &'a Json, receiver: &'a Json) -> Self {
        let mut inputs = Vec::new();
        if !matches!(receiver, Json::Text(_)) {
            inputs.push(receiver);
        }
        for argument in call.get("args").list() {
            inputs.push(argument);
        }
        let (look, watches, shown) = (Look::new(Purpose::Result), Vec::new(), String::new());
        Self { inputs, loan: None, is_getter: false, look, watches, has_started: false, shown }
    }

    /// `None` if it panicked.
    pub(crate) fn run(&mut self, entry: Entry) -> Option<Option<()>> {
        let mut fits = None;
        survives(&mut || fits = (entry.run)(self)).then_some(fits)
    }

    /// The next input.
    pub fn input<T>(&mut self) -> Option<T> {
        let value: T = build(self.inputs.get(self.watches.len())?)?;
        self.watches.push(value.watch());
        Some(value)
    }

    /// The next input, which stands for a `Formatter`.
    pub fn format(&mut self) -> Option<&'a str> {
        let format = self.inputs.get(self.watches.len())?.get("name").text();
        self.watches.push(None);
        Some(format)
    }

    pub fn start(&mut self) -> Option<()> {
        self.has_started = self.watches.len() == self.inputs.len();
        self.has_started.then_some(())
    }

    pub fn end<T>(&mut self, result: T) -> Option<()> {
        result.awaited(self)
    }

    fn end_now<T>(&mut self, result: T) -> Option<()> {
        match self.loan {
            Some(loan) => result.deliver(loan),
            None if self.is_getter => self.shown = show(&result, &mut self.look),
            None => self.shown = outcome(&result, &mut self.look),
        }
        Some(())
    }

    /// Ends with what `write` puts in a formatter that has these options.
    pub fn end_formatted<T>(
        &mut self,
        format: &str,
        write: impl FnOnce(&mut Formatter<'_>) -> T,
    ) -> Option<()> {
        let write = std::cell::Cell::new(Some(write));
        self.formatted(format, Writer(&|to| drop(write.take().map(|write| write(to)))))
    }

    fn formatted(&mut self, format: &str, writer: Writer<'_>) -> Option<()> {
        let mut text = String::new();
        let written = match format {
            "{}" => write!(text, "{writer}"),
            "{:#}" => write!(text, "{writer:#}"),
            "{:24}" => write!(text, "{writer:24}"),
            "{:>24}" => write!(text, "{writer:>24}"),
            "{:*^25}" => write!(text, "{writer:*^25}"),
            "{:+08}" => write!(text, "{writer:+08}"),
            "{:.2}" => write!(text, "{writer:.2}"),
            _ => return None,
        };
        written.ok()?;
        self.shown = outcome(&text, &mut self.look);
        Some(())
    }

    /// The state of each input after the call.
    pub(crate) fn after(&self) -> String {
        let is_unit = self.shown.ends_with(r#""value":{"t":"null","kind":"()"}"#);
        let mut list = String::new();
        for watch in self.watches.as_slice() {
            let mut shown = String::from(NULL);
            if let Some(watch) = watch.as_ref().filter(|watch| is_unit || !watch.is_shared) {
                survives(&mut || {
                    shown = (watch.show)(watch.address, &mut Look::new(Purpose::Result))
                });
            }
            json::push(&mut list, &shown);
        }
        list
    }
}

fn survives(work: &mut dyn FnMut()) -> bool {
    catch_unwind(AssertUnwindSafe(work)).is_ok()
}

struct Writer<'a>(&'a dyn Fn(&mut Formatter<'_>));

impl fmt::Display for Writer<'_> {
    fn fmt(&self, to: &mut Formatter<'_>) -> fmt::Result {
        (self.0)(to);
        Ok(())
    }
}

/// Follows a recipe, and leaves what it makes in the loan.
pub fn make(recipe: &Json, loan: Loan) -> Option<()> {
    let lent = Json::Lent(loan);
    let Json::Lent(loan) = &lent else { return None };
    let step = |call: &Json, receiver: &Json| {
        let entry = find(call.get("function").text())?;
        Call { loan: Some(loan), ..Call::new(call, receiver) }.run(entry)??;
        loan.is_full().then_some(())
    };
    step(recipe.get("by"), recipe.get("by").get("receiver"))?;
    for call in recipe.get("then").list() {
        step(call, &lent)?;
    }
    Some(())
}

/// Gives `add` the name and result of each getter of this kind, and says whether there are any.
pub fn getters(kind: &str, loan: Loan, look: &Look, add: &mut dyn FnMut(&str, &str)) -> bool {
    let (lent, none) = (Json::Lent(loan), Json::List(Vec::new()));
    let (mut index, mut has_any) = (0, false);
    while let Some(entry) = entry(index) {
        index += 1;
        has_any |= entry.getter_of == kind;
        if entry.getter_of == kind && look.depth <= DEEPEST_GETTER {
            let mut call = Call { is_getter: true, ..Call::new(&none, &lent) };
            call.look.depth = look.depth + 2;
            if call.run(entry) == Some(Some(())) {
                let name = bare(entry.id);
                add(name.rsplit('.').next().unwrap_or(name), &call.shown);
            }
        }
    }
    has_any
}

trait Awaited {
    fn awaited(self, call: &mut Call<'_>) -> Option<()>;
}

impl<T> Awaited for T {
    default fn awaited(self, call: &mut Call<'_>) -> Option<()> {
        call.end_now(self)
    }
}

impl<T: Future> Awaited for T {
    fn awaited(self, call: &mut Call<'_>) -> Option<()> {
        let (mut future, waker) = (Box::pin(self), Waker::from(Arc::new(Unheeded)));
        for _ in 0..MOST_POLLS {
            if let Poll::Ready(result) = future.as_mut().poll(&mut Context::from_waker(&waker)) {
                return call.end_now(result);
            }
        }
        None
    }
}

struct Unheeded;

impl Wake for Unheeded {
    #[inline]
    fn wake(self: Arc<Self>) {}
}

/// Puts a result, or what it wraps, where a recipe wants it.
trait Deliver {
    fn deliver(self, loan: &Loan);
}

impl<T> Deliver for T {
    default fn deliver(self, loan: &Loan) {
        loan.fill(self);
    }
}

impl<T> Deliver for Option<T> {
    fn deliver(self, loan: &Loan) {
        if let Some(value) = self {
            value.deliver(loan);
        }
    }
}

impl<T, E> Deliver for Result<T, E> {
    fn deliver(self, loan: &Loan) {
        self.ok().deliver(loan);
    }
}

impl<T> Deliver for Box<T> {
    fn deliver(self, loan: &Loan) {
        loan.fill(*self);
    }
}

trait Watched {
    fn watch(&self) -> Option<Watch>;
}

impl<T> Watched for T {
    default fn watch(&self) -> Option<Watch> {
        None
    }
}

impl<T: ?Sized> Watched for &T {
    fn watch(&self) -> Option<Watch> {
        Some(watch::<T>(*self, true))
    }
}

impl<T: ?Sized> Watched for &mut T {
    fn watch(&self) -> Option<Watch> {
        Some(watch::<T>(&**self, false))
    }
}

impl<T> Watched for Stub<T> {
    fn watch(&self) -> Option<Watch> {
        Some(watch(self.calls, false))
    }
}

fn watch<T: ?Sized>(leaked: *const T, is_shared: bool) -> Watch {
    // The pointer and what it points to are both leaked, and the call has ended by then.
    let show =
        |address, look: &mut Look| show::<T>(borrowed(*borrowed(address as *const *const T)), look);
    Watch { address: Box::into_raw(Box::new(leaked)) as usize, show, is_shared }
}

/// A callback. One with a result always gives the same, and is not watched, because how often a
/// predicate is asked is the callee's own business.
pub struct Stub<T> {
    returns: &'static Json,
    calls: &'static Calls,
    result: PhantomData<fn() -> T>,
}

pub struct Calls(Mutex<String>);

impl crate::standard::Standard for Calls {
    fn shown(&self, look: &mut Look) -> String {
        self.0.lock().map_or_else(|_| look.unseen(), |calls| json::sequence(&calls))
    }
}

impl<T> Stub<T> {
    pub(crate) fn new(from: &Json) -> Option<Self> {
        let returns = from.get("returns").list().first().unwrap_or(from);
        build::<T>(returns).filter(|_| from.tag() == "stub")?;
        // A server never frees a request.
        let returns = borrowed(returns);
        Some(Self {
            returns,
            calls: Box::leak(Box::new(Calls(Mutex::default()))),
            result: PhantomData,
        })
    }
}

impl<T> Clone for Stub<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Stub<T> {}

impl<A: Tuple, T> FnOnce<A> for Stub<T> {
    type Output = T;

    extern "rust-call" fn call_once(self, arguments: A) -> T {
        self.call(arguments)
    }
}

impl<A: Tuple, T> FnMut<A> for Stub<T> {
    extern "rust-call" fn call_mut(&mut self, arguments: A) -> T {
        self.call(arguments)
    }
}

impl<A: Tuple, T> Fn<A> for Stub<T> {
    extern "rust-call" fn call(&self, arguments: A) -> T {
        if std::any::type_name::<T>() == "()" {
            let shown = show(&arguments, &mut Look::new(Purpose::Result));
            if let Ok(mut calls) = self.calls.0.lock() {
                json::push(&mut calls, &shown);
            }
        }
        build(self.returns).expect("it was built once before")
    }
}
