package example

import java.io.{Externalizable, ObjectInput, ObjectInputStream, ObjectOutput, ObjectOutputStream}
import java.lang.reflect.Modifier
import java.sql.Timestamp
import java.time.{DayOfWeek, Instant, LocalDate, LocalDateTime, ZoneOffset}
import java.util.{IdentityHashMap, UUID}

import com.esotericsoftware.kryo.io.{Input, Output}
import com.esotericsoftware.kryo.{Kryo, KryoSerializable}

sealed abstract class Shape
case object Dot extends Shape
case class Circle(radius: Double) extends Shape

case class Place(town: String, code: Option[Int])
case class Person(id: Long, name: String, home: Place, shape: Shape)
case class Small(a: Boolean, b: Byte, c: Short, d: Char, e: Float)
case class Box(a: Any, b: Any)

case class Visit(user: String, time: Long) extends Comparable[Visit] {
  def compareTo(other: Visit): Int =
    if (user != other.user) user.compareTo(other.user) else java.lang.Long.compare(other.time, time)
}

case class Caseless(text: String) {
  override def equals(other: Any): Boolean = other match {
    case Caseless(others) => text.equalsIgnoreCase(others)
    case _ => false
  }
  override def hashCode: Int = text.toLowerCase.hashCode
}

case class Colliding(id: Int) {
  override def hashCode: Int = id / 7
}

case class WithBody(id: Int) {
  val twice: Int = 2 * id
  @transient val dropped: String = "set by the constructor"
}

case class WithLazy(id: Int) {
  lazy val kept: String = "kept " + id
  @transient lazy val dropped: String = "dropped " + id
}

class Base extends Serializable {
  val inherited: Int = 7
}
case class Derived(id: Int) extends Base
class Further(id: Int, val more: String) extends Derived(id)

class Unserializable(var state: Int) {
  def this() = this(-1)
}
case class OnUnserializable(id: Int) extends Unserializable(id)

class Bean extends Serializable {
  var id = 0
  var next: Bean = _
  @transient var scratch = "set by the constructor"
}

case class Writing(id: Int) {
  @transient var extra = 0
  private def writeObject(out: ObjectOutputStream): Unit = { out.defaultWriteObject(); out.writeInt(id + 1) }
  private def readObject(in: ObjectInputStream): Unit = { in.defaultReadObject(); extra = in.readInt() }
}

case class Resolving(id: Int) {
  private def readResolve(): AnyRef = "resolved " + id
}

class External(var id: Int) extends Externalizable with KryoSerializable {
  def this() = this(0)
  def writeExternal(out: ObjectOutput): Unit = out.writeInt(id + 1)
  def readExternal(in: ObjectInput): Unit = id = in.readInt()
  def write(kryo: Kryo, out: Output): Unit = out.writeInt(id + 2)
  def read(kryo: Kryo, in: Input): Unit = id = in.readInt()
}

/** The objects of a Scala job. Tests add this jar to an application, so only its tasks see them. */
object Samples {
  def make(kind: String, id: Int): Any = kind match {
    case "nested" =>
      val home = Place(if (id % 9 == 0) null else "town " + id % 50, if (id % 4 == 0) None else Some(id))
      Person(id, "näme\u0000" + id, if (id % 11 == 0) null else home, if (id % 2 == 0) Dot else Circle(id / 3.0))
    case "small" => Small(id % 2 == 0, id.toByte, (-id).toShort, id.toChar, if (id == 0) -0f else 9f - id)
    case "tuples" => (id, (true, 'c'), Tuple1("one"), if (id % 2 == 0) Left(1.5) else Right(id), 5L)
    case "library" =>
      val time = new Timestamp((id - 99) * 1001L)
      time.setNanos(id * 1001)
      val decimal = new java.math.BigDecimal("-" + "7" * (1 + id % 30) + ".50")
      val instant = Instant.ofEpochSecond(id - 99L, id.toLong)
      (time, new java.sql.Date(id.toLong), new java.util.Date(-id.toLong), new UUID(id.toLong, -1), decimal,
        BigDecimal(id) / 8, instant, LocalDate.ofEpochDay(-id.toLong),
        LocalDateTime.ofInstant(instant, ZoneOffset.UTC), DayOfWeek.of(1 + id % 7))
    case "arrays" =>
      Box((Array(id, -1), Array(id / 3.0), Array.fill(id % 3)(7L)), (Array(true), Array(1f), Array(id.toShort)))
    case "shared" =>
      val (time, bytes) = (new Timestamp(id.toLong), Array(id.toByte))
      Box(Box(bytes, time), (time, new Timestamp(id.toLong), bytes))
    case "twice" => val bytes = Array(id.toByte); (bytes, bytes)
    case "beans" => val bean = newBean(id); Box(bean, bean)
    case "cycle" => val bean = newBean(id); bean.next = newBean(-id); bean.next.next = bean; bean
    case "deep" => (0 to id % 12).foldLeft[Any](id)(Box(_, _))
    case "body" => WithBody(id)
    case "lazy" => val value = WithLazy(id); if (id % 2 == 0) { value.kept; value.dropped }; value
    case "subclass" => if (id % 2 == 0) Derived(id) else new Further(id, "more")
    case "unserializable" => OnUnserializable(id)
    case "writing" => Writing(id)
    case "resolving" => Resolving(id)
    case "external" => new External(id)
    case "collection" => Box(id, List(id, 1))
    case "visit" => Visit("user " + id % 300, id * 7919L % 1000 - 500)
    case "caseless" => Caseless((if (id % 2 == 0) "KEY " else "key ") + id / 2)
    case "colliding" => Colliding(id)
    case "reals" => (id / 2.0, "text")
    case "mixed" => if (id % 5000 == 4999) Box(id, List(id)) else Box(id, null)
  }

  private def newBean(id: Int): Bean = {
    val bean = new Bean
    bean.id = id
    bean.scratch = "changed"
    bean
  }

  /** Every field with its class, and which mutable objects are one and the same. */
  def show(root: Any): String = {
    val seen = new IdentityHashMap[Any, Int]
    def visit(value: Any): String = value match {
      case null => "null"
      case _ if seen.containsKey(value) => "#" + seen.get(value)
      case _ =>
        val kind: Class[_] = value.getClass
        if (kind.isArray || value.isInstanceOf[Bean] || value.isInstanceOf[Timestamp]) seen.put(value, seen.size)
        val contents = value match {
          case array: Array[_] => array.mkString(",")
          case date: java.util.Date => date.getTime.toString + date
          case product: Product if kind.getName.startsWith("scala.") => product.productIterator.map(visit).mkString(",")
          case _ if !kind.getName.startsWith("example.") => value.toString
          case _ =>
            val classes = Iterator.iterate[Class[_]](kind)(_.getSuperclass).takeWhile(_ != null)
            val fields = classes.flatMap(_.getDeclaredFields).filterNot(field => Modifier.isStatic(field.getModifiers))
            fields.map { field => field.setAccessible(true); visit(field.get(value)) }.mkString(",")
        }
        s"${kind.getName}($contents)"
    }
    visit(root)
  }
}
